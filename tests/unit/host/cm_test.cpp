// The connection manager under the manual clock. The times are Linux's: 4.096 s for an answer, plus
// twice the path's packet lifetime where the end that waits has asked the SA for the path.
#include <gmock/gmock.h>

#include "sim/fabric/links.hpp"
#include "sim/host/verbs/abi.hpp"
#include "sim/inspect/findings.hpp"
#include "sim/wire/names.hpp"
#include "tests/unit/support/cm_program.hpp"

namespace ibtwin::test {
namespace {

using cm::EventType;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Texts = std::vector<std::string>;

constexpr fabric::Time active_wait = 6144ms;
constexpr fabric::Time passive_wait = 4096ms;
constexpr int all_tries = 16;

auto just(EventType type, int status = 0) { return ElementsAre(CmProgram::Event{type, status}); }

/// Names the CM's and the SA's requests as they are sent.
class SentMads final : public fabric::Observer {
 public:
  Texts take() { return std::exchange(names_, {}); }

 private:
  void on_send(const fabric::Packet& packet) override {
    const wire::MgmtClass kind = packet.mad.get(wire::mad::mgmt_class);
    if (is_response(packet.mad) || is_subnet_class(kind)) return;
    const bool is_sa = kind == wire::MgmtClass::administration;
    names_.push_back((is_sa ? name_of(packet.mad.get(wire::mad::method)) + " " : "") +
                     name_of(kind, packet.mad.get(wire::mad::attribute)));
  }
  void on_crossing(fabric::PortId, unsigned, const fabric::Packet&) override {}
  void on_loss(fabric::PortId, fabric::Loss, const fabric::Packet&) override {}
  void on_arrival(const fabric::Arrival&) override {}
  void on_refusal(const fabric::Arrival&, fabric::Loss) override {}
  void on_reassembly(const fabric::Arrival&, std::uint32_t, std::size_t) override {}
  void on_timeout(const fabric::Packet&) override {}

  Texts names_;
};

struct ManagedBench : Bench {
  ManagedBench() {
    start_manager();
    advance(1s);
    fabric.observe(&sent);
  }
  ManagedBench(const ManagedBench&) = delete;
  ManagedBench& operator=(const ManagedBench&) = delete;
  ~ManagedBench() { fabric.observe(nullptr); }

  SentMads sent;
};

/// The SM is on a, which listens.
class Cm : public testing::Test {
 protected:
  Cm() {
    server.address.port = 4000;
    listener = server.create();
    server.bind(listener, server.address);
    server.listen(listener, 2);
    bench.sent.take();
  }

  void lose(const std::string& name, std::uint64_t count = UINT64_MAX) {
    const auto found = wire::find_attribute(name).value();
    bench.fabric.faults().add(++faults,
                              {.filter = {found.mgmt_class, found.attribute}, .max_hits = count});
  }

  std::uint32_t routed(cm::PortSpace space = cm::PortSpace::tcp) {
    const std::uint32_t id = client.create(space);
    client.resolve_address(id, server.address);
    EXPECT_THAT(client.events(), just(EventType::address_resolved));
    client.resolve_route(id);
    EXPECT_THAT(client.events(), just(EventType::route_resolved));
    EXPECT_EQ(bench.sent.take(), Texts{"Get PathRecord"});
    return id;
  }

  void request(cm::PortSpace space = cm::PortSpace::tcp) {
    client.connect(near = routed(space), 0x11);
  }
  void take_request() {
    ASSERT_THAT(server.events(), just(EventType::connect_request));
    far = server.last_event.id;
  }
  void reply() {
    take_request();
    server.accept(far, 0x22);
  }
  void confirm() {
    ASSERT_THAT(client.events(), just(EventType::connect_response));
    client.establish(near);
  }
  void set_up() {
    request();
    reply();
    confirm();
    ASSERT_THAT(server.events(), just(EventType::established));
    ASSERT_EQ(bench.sent.take(), (Texts{"REQ", "REP", "RTU"}));
  }
  void listen_for_datagrams() {
    listener = server.create(cm::PortSpace::udp);
    server.bind(listener, server.address);
    server.listen(listener);
  }

  /// The program gets nothing before that time has passed.
  void wait(CmProgram& program, fabric::Time time) {
    bench.advance(time - 1ms);
    EXPECT_THAT(program.events(), IsEmpty());
    bench.advance(1ms);
  }

  std::string findings() {
    std::string text;
    for (const auto& each : inspect::umad_findings(bench.kernel, bench.names)) text += each.message;
    return text;
  }

  ManagedBench bench;
  CmProgram server{bench, "a"};
  CmProgram client{bench, "b"};
  std::uint32_t listener = 0;
  std::uint32_t near = 0;
  std::uint32_t far = 0;
  unsigned faults = 0;
};

TEST_F(Cm, EachEndSendsFromThePsnThatTheOtherExpects) {
  set_up();
  const auto attributes = [](CmProgram& program, std::uint32_t id, host::verbs::QpState state) {
    EXPECT_EQ(program.command(RDMA_USER_CM_CMD_INIT_QP_ATTR,
                              rdma_ucm_init_qp_attr{.id = id, .qp_state = raw(state)}),
              std::errc{});
    return program.response<ib_uverbs_qp_attr>();
  };
  using enum host::verbs::QpState;
  EXPECT_EQ(attributes(client, near, rts).sq_psn, attributes(server, far, rtr).rq_psn);
  EXPECT_EQ(attributes(server, far, rts).sq_psn, attributes(client, near, rtr).rq_psn);
  EXPECT_NE(attributes(client, near, rts).sq_psn, attributes(server, far, rts).sq_psn);
  EXPECT_EQ(attributes(client, near, rtr).ah_attr.dlid, raw(bench.port("a", 1).lid()));
  EXPECT_EQ(attributes(server, far, rtr).ah_attr.dlid, raw(bench.port("b", 1).lid()));
  EXPECT_EQ(attributes(client, near, rts).timeout, 19);
  EXPECT_EQ(findings(), "");
}

TEST_F(Cm, LostReqIsSentAgain) {
  lose("REQ", 1);
  request();
  wait(server, active_wait);
  reply();
  confirm();
  EXPECT_EQ(bench.sent.take(), (Texts{"REQ", "REQ", "REP", "RTU"}));
}

TEST_F(Cm, DeadPeerIsUnreachableAfterSixteenTries) {
  near = routed();
  fabric::set_plugged(bench.fabric, bench.port_id("a", 1), false);
  client.connect(near, 0x11);
  wait(client, all_tries * active_wait);
  EXPECT_THAT(client.events(), just(EventType::unreachable, -ETIMEDOUT));
  EXPECT_EQ(bench.sent.take(), Texts(all_tries, "REQ"));
  EXPECT_THAT(findings(), HasSubstr("REQ to port 4000 of a got no answer in 16 tries"));
  EXPECT_THAT(findings(), HasSubstr("dropped at s:1: the link is down"));
}

TEST_F(Cm, LostRepIsSentAgain) {
  lose("REP", 1);
  request();
  reply();
  wait(client, passive_wait);
  confirm();
  EXPECT_THAT(server.events(), just(EventType::established));
  EXPECT_EQ(bench.sent.take(), (Texts{"REQ", "REP", "REP", "RTU"}));
}

TEST_F(Cm, LostRtuIsSentAgainForTheNextRep) {
  lose("RTU", 1);
  request();
  reply();
  confirm();
  wait(server, passive_wait);
  EXPECT_THAT(server.events(), just(EventType::established));
  EXPECT_THAT(client.events(), IsEmpty());
  EXPECT_EQ(bench.sent.take(), (Texts{"REQ", "REP", "RTU", "REP", "RTU"}));
}

TEST_F(Cm, WithoutAnyRtuThePassiveEndGivesUp) {
  lose("RTU");
  request();
  reply();
  confirm();
  wait(server, all_tries * passive_wait);
  EXPECT_THAT(server.events(), just(EventType::unreachable, -ETIMEDOUT));
  EXPECT_THAT(findings(), HasSubstr("The request arrived, but the answer was dropped at b:1"));
}

TEST_F(Cm, NotifyStandsInForTheRtu) {
  lose("RTU");
  request();
  reply();
  confirm();
  const rdma_ucm_notify notice{.id = far,
                               .event = raw(host::verbs::Event::communication_established)};
  EXPECT_EQ(server.command(RDMA_USER_CM_CMD_NOTIFY, notice), host::ok);
  bench.advance(1h);
  EXPECT_THAT(server.events(), just(EventType::established));
  EXPECT_EQ(bench.sent.take(), (Texts{"REQ", "REP", "RTU"}));
}

TEST_F(Cm, SlowProgramsGainTimeByMra) {
  lose("MRA", 1);
  request();
  bench.advance(2 * active_wait);
  EXPECT_EQ(bench.sent.take(), (Texts{"REQ", "REQ", "MRA", "REQ", "MRA"}));
  bench.advance(65536ms + 2048ms - 1ms);
  EXPECT_THAT(bench.sent.take(), IsEmpty());
  bench.advance(1ms);
  EXPECT_EQ(bench.sent.take(), (Texts{"REQ", "MRA"}));
  reply();
  bench.advance(60s);
  confirm();
  EXPECT_THAT(server.events(), just(EventType::established));
  EXPECT_EQ(bench.sent.take(), (Texts{"REP", "REP", "MRA", "RTU"}));
}

TEST_F(Cm, AfterLostRejTheRequestComesAnew) {
  lose("REJ", 1);
  request();
  take_request();
  server.reject(far);
  wait(server, active_wait);
  take_request();
  server.reject(far);
  EXPECT_THAT(client.events(), just(EventType::rejected, 28));
}

TEST_F(Cm, LostDreqAndDrepAreMadeUpFor) {
  set_up();
  lose("DREQ", 1);
  lose("DREP", 1);
  client.disconnect(near);
  wait(server, active_wait);
  EXPECT_THAT(server.events(), just(EventType::disconnected));
  server.disconnect(far);
  wait(server, 2048ms);
  EXPECT_THAT(server.events(), just(EventType::timewait_exit));
  server.destroy(far);
  wait(client, active_wait - 2048ms);
  EXPECT_THAT(client.events(), just(EventType::disconnected));
  EXPECT_EQ(bench.sent.take(), (Texts{"DREQ", "DREQ", "DREP", "DREQ", "DREP"}));
}

TEST_F(Cm, UnansweredDreqEndsInATimeout) {
  set_up();
  lose("DREQ");
  client.disconnect(near);
  wait(client, all_tries * active_wait);
  EXPECT_THAT(client.events(), just(EventType::disconnected, -ETIMEDOUT));
}

TEST_F(Cm, BothEndsMayDisconnectAtOnce) {
  set_up();
  lose("DREQ", 1);
  client.disconnect(near);
  server.disconnect(far);
  EXPECT_THAT(client.events(), just(EventType::disconnected));
  client.destroy(near);
  EXPECT_THAT(server.events(), just(EventType::disconnected));
}

TEST_F(Cm, DuplicatesOfEveryMessageChangeNothing) {
  bench.fabric.faults().add(1, {.action = fabric::MadFault::Action::duplicate,
                                .filter = {wire::MgmtClass::communication}});
  request();
  reply();
  confirm();
  client.disconnect(near);
  EXPECT_THAT(server.events(), ElementsAre(CmProgram::Event{EventType::established, 0},
                                           CmProgram::Event{EventType::disconnected, 0}));
  server.disconnect(far);
  EXPECT_THAT(client.events(), just(EventType::disconnected));
}

TEST_F(Cm, PeerThatForgotItsConnectionIsRejectedAsStale) {
  set_up();
  lose("DREQ", 1);
  client.destroy(near);
  bench.sent.take();
  request();
  EXPECT_THAT(client.events(), just(EventType::rejected, 10));
  EXPECT_THAT(server.events(), just(EventType::disconnected));
  EXPECT_EQ(bench.sent.take(), (Texts{"REQ", "REJ", "DREQ", "DREP"}));
  set_up();
}

TEST_F(Cm, RequestWaitsBrieflyForItsListener) {
  server.destroy(listener);
  request();
  wait(client, 100ms);
  EXPECT_THAT(client.events(), just(EventType::rejected, 8));
  EXPECT_THAT(findings(), HasSubstr("port 4000 of a was rejected: nothing listens there"));
  bench.sent.take();
  request();
  bench.advance(99ms);
  server.bind(listener = server.create(), server.address);
  server.listen(listener);
  take_request();
}

TEST_F(Cm, FullBacklogAndADestroyedListenerReject) {
  for (std::uint32_t qp = 2; qp <= 4; ++qp) {
    bench.sent.take();
    client.connect(routed(), qp);
  }
  EXPECT_THAT(client.events(), just(EventType::rejected, 28));
  server.destroy(listener);
  EXPECT_EQ(client.events(), std::vector(2, CmProgram::Event{EventType::rejected, 28}));
  EXPECT_THAT(server.events(), IsEmpty());
}

TEST_F(Cm, LostSidrMessagesAreMadeUpFor) {
  listen_for_datagrams();
  lose("SIDR_REQ", 1);
  lose("SIDR_REP", 1);
  request(cm::PortSpace::udp);
  wait(server, passive_wait);
  reply();
  wait(server, passive_wait);
  reply();
  EXPECT_THAT(client.events(), just(EventType::established));
  EXPECT_EQ(client.last_event.param.ud.qp_num, 0x22);
  EXPECT_EQ(client.last_event.param.ud.ah_attr.dlid, raw(bench.port("a", 1).lid()));

  lose("SIDR_REQ");
  bench.sent.take();
  request(cm::PortSpace::udp);
  wait(client, all_tries * passive_wait);
  EXPECT_THAT(client.events(), just(EventType::unreachable, -ETIMEDOUT));
}

TEST_F(Cm, ThePortSpaceOfIbConnectsByGid) {
  const auto address = cm::SocketAddress::of(bench.port("a", 1).gid(0), PKey::full_default,
                                             service_id_of(cm::PortSpace::ib, 4000));
  server.bind(listener = server.create(cm::PortSpace::ib), address);
  server.listen(listener);
  server.address = address;
  request(cm::PortSpace::ib);
  take_request();
  EXPECT_EQ(server.last_event.param.conn.private_data_len, 92);
}

TEST_F(Cm, SlowSaGetsElevenTries) {
  near = client.create();
  client.resolve_address(near, server.address);
  client.events();
  lose("PathRecord");
  client.resolve_route(near);
  wait(client, 2200ms);
  EXPECT_THAT(client.events(), just(EventType::route_error, -ETIMEDOUT));
  EXPECT_EQ(bench.sent.take(), Texts(11, "Get PathRecord"));
  bench.fabric.faults().remove(faults);
  client.resolve_route(near);
  EXPECT_THAT(client.events(), just(EventType::route_resolved));
}

TEST_F(Cm, HostOfADeadSmRefusesThePathQuery) {
  bench.manager.reset();
  client.resolve_address(near = client.create(), server.address);
  client.events();
  client.resolve_route(near);
  EXPECT_THAT(client.events(), just(EventType::route_error, -EINVAL));
  EXPECT_THAT(findings(), HasSubstr("no subnet manager runs at LID"));
}

TEST(CmWithoutSm, AddressesDoNotResolve) {
  Bench bench;
  CmProgram program(bench, "b");
  program.resolve_address(program.create(), CmProgram(bench, "a").address);
  bench.advance(1999ms);
  EXPECT_THAT(program.events(), IsEmpty());
  bench.advance(1ms);
  EXPECT_THAT(program.events(), just(EventType::address_error, -ETIMEDOUT));
}

TEST_F(Cm, ProgramThatRegisteredThroughUmadGetsWhatNoIdExpects) {
  host::UmadFile file(bench.kernel, bench.kernel.ports(bench.hosts.find("a")).front());
  std::uint32_t agent = 0;
  ASSERT_EQ(file.add_agent({.mgmt_class = wire::MgmtClass::communication,
                            .class_version = 2,
                            .methods = 1U << raw(wire::Method::send)},
                           agent),
            host::ok);
  set_up();
  EXPECT_EQ(file.queued(), 0);
  server.address.port = 4001;
  request();
  bench.advance(1s);
  EXPECT_EQ(file.queued(), 1);
  EXPECT_THAT(client.events(), IsEmpty());
}

TEST_F(Cm, PortLeavesAGroupWithItsLastMember) {
  const auto group = cm::SocketAddress::of(host::IpAddress{0xef01'0203}, 0);
  client.bind(near = client.create(cm::PortSpace::udp), client.address);
  const std::uint32_t first = client.join(near, group);
  EXPECT_THAT(client.events(), just(EventType::multicast_join));
  const ib_uverbs_ah_attr& address = client.last_event.param.ud.ah_attr;
  EXPECT_THAT(address.grh.dgid,
              ElementsAre(0xff, 0x12, 0x40, 1, 0xff, 0xff, 0, 0, 0, 0, 0, 0, 15, 1, 2, 3));
  EXPECT_EQ(address.dlid, 0xc001);
  const std::uint32_t second = client.join(near, group);
  bench.sent.take();
  client.leave(second);
  EXPECT_THAT(client.events(), IsEmpty());
  EXPECT_THAT(bench.sent.take(), IsEmpty());
  client.leave(first);
  EXPECT_EQ(bench.sent.take(), Texts{"Delete MCMemberRecord"});
}

TEST_F(Cm, ReregistrationEndsMembershipsAndRejoinsTheBroadcastGroup) {
  client.bind(near = client.create(cm::PortSpace::udp), client.address);
  client.join(near, cm::SocketAddress::of(host::IpAddress{0xef01'0203}, 0));
  client.events();
  bench.sent.take();
  lose("MCMemberRecord", 11);
  bench.fabric.note_port_change(bench.port_id("b", 1), true);
  bench.advance(1h);
  EXPECT_THAT(client.events(), just(EventType::multicast_error, -ENETRESET));
  EXPECT_EQ(bench.sent.take(), Texts(12, "Set MCMemberRecord"));
}

}  // namespace
}  // namespace ibtwin::test
