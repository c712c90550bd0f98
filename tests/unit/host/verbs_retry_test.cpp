// What a connection does when packets are lost, late or doubled.
#include "sim/fabric/links.hpp"
#include "tests/unit/host/verbs_bench.hpp"

namespace ibtwin::test {
namespace {

using fabric::Counter;
using FaultAction = fabric::MadFault::Action;

class Retries : public Verbs {
 protected:
  void add(fabric::MadFault fault, std::uint64_t seed = 0) {
    fault.meets = fabric::Traffic::data;
    bench.fabric.faults().add(++faults_, fault, seed);
  }
  std::uint64_t counted(const std::string& host, Counter counter) {
    return bench.port(host, 1).counters[counter];
  }
  NodeId node(const std::string& name) { return bench.port(name, 1).node; }

 private:
  unsigned faults_ = 0;
};

TEST_F(Retries, PulledCableFailsTheSendAfterItsLastWaitAndNoSooner) {
  connect();
  set_plugged(bench.fabric, bench.port_id("b", 1), false);
  write(1);
  write(2);
  a->post_receive(3, {});
  bench.advance(4 * ack_timeout - 1ns);
  EXPECT_THAT(completed(*a), IsEmpty());
  bench.advance(1ns);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::retry_exceeded}, Done{2, Status::flushed},
                                         Done{3, Status::flushed}));
  EXPECT_EQ(std::pair(a->state(), b->state()), std::pair(QpState::error, QpState::rts));
  EXPECT_EQ(bench.port("s", 2).counters[fabric::Counter::xmit_discards], 8);
  EXPECT_EQ(counted("a", Counter::local_ack_timeout_err), 4);
  EXPECT_THAT(findings(), HasSubstr("QP 0x201 at LID 2 acknowledged none of 4 tries, 4.194 ms "
                                    "apart. The packet was dropped at s:2: the link is down."));
}

TEST_F(Retries, RouteThatReturnsInTimeHealsTheConnection) {
  connect();
  set_plugged(bench.fabric, bench.port_id("b", 1), false);
  write(1);
  bench.advance(3 * ack_timeout - 1ns);
  set_plugged(bench.fabric, bench.port_id("b", 1), true);
  bench.activate();
  bench.advance(1ns);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}));
  EXPECT_EQ(findings(), "");
}

TEST_F(Retries, TimeoutOfZeroWaitsForEver) {
  of_a.timeout = 0;
  of_a.dest.dlid = 77;
  connect();
  write(1);
  bench.advance(1h);
  EXPECT_THAT(completed(*a), IsEmpty());
  EXPECT_THAT(findings(), HasSubstr("LID 77, and with a timeout of 0 it waits for ever. The packet "
                                    "was dropped at s:1: the switch has no forwarding entry"));
}

TEST_F(Retries, LostAcknowledgementExecutesNothingTwice) {
  connect();
  add({.node = node("a"), .max_hits = 2});
  b->post_receive(8, {b->buffer(8, 8)});
  b->post_receive(9, {b->buffer(8, 8)});
  send(1);
  EXPECT_EQ(a->post(atomic(2, Opcode::fetch_add, b->key, 5), {a->buffer(0, 8)}), std::errc{});
  EXPECT_THAT(completed(*a), IsEmpty());
  bench.advance(ack_timeout);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}, Done{2, Status::success}));
  EXPECT_THAT(completed(*b), ElementsAre(Done{8, Status::success}));
  EXPECT_EQ(std::pair(word_at(*a, 0), word_at(*b, 0)), std::pair(0UL, 5UL));
  EXPECT_EQ(counted("b", Counter::duplicate_request), 2);
  EXPECT_EQ(counted("b", Counter::rx_atomic_requests), 1);
}

TEST_F(Retries, GapIsFilledAtOnceWhenALaterRequestShowsIt) {
  connect();
  add({.max_hits = 1});
  write(1);
  write(2);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}, Done{2, Status::success}));
  EXPECT_EQ(b->client.memory->writes, 2);
  EXPECT_EQ(counted("b", Counter::out_of_sequence), 1);
  EXPECT_EQ(counted("a", Counter::packet_seq_err), 1);
}

TEST_F(Retries, MissingReceiveIsAwaitedAsOftenAsRnrRetrySays) {
  connect();
  send(1);
  bench.advance(1280us);
  b->post_receive(9, {b->buffer(0, 8)});
  bench.advance(1280us);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}));

  send(2);
  bench.advance(2 * 1280us - 1ns);
  EXPECT_THAT(completed(*a), IsEmpty());
  bench.advance(1ns);
  EXPECT_THAT(completed(*a), ElementsAre(Done{2, Status::rnr_retry_exceeded}));
  EXPECT_THAT(findings(), HasSubstr("QP 0x201 at LID 2 had no receive posted, and rnr_retry is 2"));
  EXPECT_EQ(counted("b", Counter::out_of_buffer), 5);
  EXPECT_EQ(counted("a", Counter::rnr_nak_retry_err), 4);
}

TEST_F(Retries, SevenRnrRetriesMeanForEver) {
  of_a.rnr_retry = 7;
  of_b.min_rnr_timer = 0;
  connect();
  send(1);
  bench.advance(20 * 655'360us - 1ns);
  b->post_receive(9, {b->buffer(0, 8)});
  EXPECT_THAT(completed(*a), IsEmpty());
  bench.advance(1ns);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}));
  EXPECT_THAT(findings(), HasSubstr("with rnr_retry 7 it waits for ever"));
}

struct Mistake {
  void (*make)(Bench& bench, ib_uverbs_modify_qp& of_a, ib_uverbs_modify_qp& of_b);
  std::string_view cause;
};

class Misconnected : public Verbs, public testing::WithParamInterface<Mistake> {};

TEST_P(Misconnected, EndsInRetryExceededWithItsCause) {
  GetParam().make(bench, of_a, of_b);
  connect();
  write(1, 1024);
  bench.advance(1s);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::retry_exceeded}));
  EXPECT_THAT(findings(), HasSubstr(GetParam().cause));
}

void give_p_key(Bench& bench, const std::string& host, std::uint16_t key) {
  bench.port(host, 1).writable_tables().p_keys.set(0, PKey{key});
}

INSTANTIATE_TEST_SUITE_P(
    Verbs, Misconnected,
    testing::Values(
        Mistake{[](auto&, auto& a, auto&) { a.dest_qp_num = 0x777; }, "no QP 0x777 at LID 2"},
        Mistake{[](auto&, auto&, auto& b) { b.dest_qp_num = 0x777; },
                "The request arrived, but the answer was dropped at a:1: there is no QP 0x777"},
        Mistake{[](auto&, auto&, auto& b) { b.dest.dlid = 3; },
                "comes from LID 1, and RC QP 0x201 is connected to LID 3"},
        Mistake{[](auto&, auto& a, auto&) { a.sq_psn = 500; },
                "has rq_psn 0xfffffe, and its peer, QP 0x101 at LID 1, has sq_psn 0x1f4"},
        Mistake{[](auto&, auto& a, auto&) { a.dest.is_global = a.dest.dgid[15] = 1; },
                "is for GID 0000:0000:0000:0000:0000:0000:0000:0001, and RC QP 0x201 is on"},
        Mistake{[](auto&, auto& a, auto&) { a.pkey_index = 5; },
                "pkey_index names an unused entry"},
        Mistake{[](auto& bench, auto&, auto&) { give_p_key(bench, "b", 0x8001); },
                "the packet has P_Key 0xffff, and RC QP 0x201 has 0x8001"},
        Mistake{[](auto& bench, auto&, auto&) {
                  give_p_key(bench, "a", 0x7fff);
                  give_p_key(bench, "b", 0x7fff);
                },
                "one of them must be a full member"},
        Mistake{[](auto& bench, auto&, auto&) {
                  bench.port("s", 2).info.set(wire::port_info::neighbor_mtu, wire::Mtu::bytes_256);
                },
                "dropped at s:2: the packet is longer than the link's MTU"}));

TEST_F(Retries, UnreliableConnectionDropsTheRestOfADamagedMessage) {
  make({.type = 3, .memory = 300'000});
  connect();
  fill(*a);
  add({.max_hits = 1});
  b->post_receive(9, {b->buffer(0, 300'000)});
  send(1, 300'000);
  send(2, 5);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}, Done{2, Status::success}));
  EXPECT_EQ(b->completions.pop().value().byte_len, 5);
  EXPECT_EQ(word_at(*b, 0), 0x05'0403'0201);
}

class FaultyLink : public Retries, public testing::WithParamInterface<unsigned> {};

// Each round adds 1 to a counter, sends its number, and copies a long block there and back.
TEST_P(FaultyLink, EverythingHappensOnceAndInOrder) {
  constexpr std::uint32_t block = 270'000;
  constexpr std::uint64_t rounds = 7;
  make({.depth = 63, .memory = 3 * block});
  of_a.retry_cnt = of_a.rnr_retry = 7;
  connect();
  fill(*a);
  for (const auto action :
       {FaultAction::drop, FaultAction::delay, FaultAction::duplicate, FaultAction::reorder}) {
    add({.action = action, .probability = 0.06, .delay = 1ms * (1 + GetParam() % 9)},
        GetParam() * 4 + raw(action));
  }
  std::vector<Done> expected;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    EXPECT_EQ(a->post(atomic(4 * round, Opcode::fetch_add, b->key, 1), {a->buffer(8 * round, 8)}),
              std::errc{});
    EXPECT_EQ(a->post(request(4 * round + 1, Opcode::send), {a->buffer(100 + round, 1)}),
              std::errc{});
    EXPECT_EQ(
        a->post(rdma(4 * round + 2, Opcode::rdma_write, b->key, block), {a->buffer(block, block)}),
        std::errc{});
    EXPECT_EQ(a->post(rdma(4 * round + 3, Opcode::rdma_read, b->key, block),
                      {a->buffer(2 * block, block)}),
              std::errc{});
    for (unsigned step = 0; step < 4; ++step)
      expected.emplace_back(4 * round + step, Status::success);
  }
  for (std::uint64_t id = 0; id <= rounds; ++id) b->post_receive(id, {b->buffer(100 + id, 1)});
  bench.advance(10s);

  EXPECT_EQ(completed(*a), expected) << findings();
  EXPECT_EQ(completed(*b).size(), rounds);
  EXPECT_EQ(word_at(*b, 0), rounds);
  for (std::uint64_t round = 0; round < rounds; ++round) EXPECT_EQ(word_at(*a, 8 * round), round);
  EXPECT_EQ(word_at(*b, 100), word_at(*a, 100) << 8U >> 8U);
  EXPECT_EQ(std::memcmp(&a->memory()[block], &a->memory()[2 * block], block), 0);
  EXPECT_FALSE(bench.fabric.clock().next_deadline());
}

INSTANTIATE_TEST_SUITE_P(Verbs, FaultyLink, testing::Range(0U, 5U));

}  // namespace
}  // namespace ibtwin::test
