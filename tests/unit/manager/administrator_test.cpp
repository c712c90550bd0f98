// What needs the manual clock or a look inside. The tests with real tools compare with OpenSM.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "sim/fabric/links.hpp"
#include "sim/wire/notice.hpp"
#include "sim/wire/rmpp.hpp"
#include "sim/wire/sa_records.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

namespace sa = wire::sa;
using wire::Method;
using wire::Status;

wire::Mad sa_request(Method method, const sa::Layout& layout, std::uint64_t mask = 0,
                     const sa::Record& record = {}) {
  wire::Mad mad = wire::make_request(wire::MgmtClass::administration, method, layout.attribute);
  mad.set(wire::mad::class_version, 2);
  mad.set(sa::component_mask, mask);
  mad.put(sa::data_offset, record);
  return mad;
}

class Administration : public testing::Test, public Bench {
 protected:
  explicit Administration(std::string_view net_file = two_hosts) : Bench(net_file) {
    start_manager();
  }

  Status status_of(const wire::Mad& request) {
    return client.ask(request, {.lid = Lid{1}}).value().get(wire::mad::status);
  }
  std::size_t count(const sa::Layout& layout) {
    wire::Mad request = sa_request(Method::get_table, layout);
    request.set(wire::mad::tid, ++last_tid);
    EXPECT_EQ(client.send(request, {.lid = Lid{1}, .timeout_ms = 100}), std::errc{});
    return (client.receive().value().length - sa::data_offset) / layout.size;
  }
  void subscribe(unsigned trap_number) {
    namespace field = sa::inform_info;
    sa::Record info;
    info.set(field::first_lid, Lid::permissive);
    info.set(field::is_generic, 1);
    info.set(field::subscribe, 1);
    info.set(field::type, 0xffff);
    info.set(field::trap_number, trap_number);
    info.set(field::producer, 0xff'ffff);
    ASSERT_EQ(status_of(sa_request(Method::set, field::layout, 0, info)), Status::ok);
  }

  Program client{*this, "b", wire::MgmtClass::administration, Method::report, 1};
  std::uint32_t last_tid = 1'000'000;
};

TEST_F(Administration, HasNoPathThatASwitchWouldNotForward) {
  const std::size_t all_pairs = 9;
  EXPECT_EQ(count(sa::path_record::layout), all_pairs);
  // The switch's own LID is the highest. Those of both adapters to it go.
  ASSERT_EQ(port("s", 0).lid(), Lid{3});
  fabric.node_of(port_id("s", 0)).switch_info.set(wire::switch_info::linear_top, Lid{2});
  EXPECT_EQ(count(sa::path_record::layout), all_pairs - 2);
}

TEST_F(Administration, ALeaseEndsOnTheSecond) {
  namespace field = sa::service_record;
  sa::Record service;
  service.set(field::lease, 5);
  ASSERT_EQ(status_of(sa_request(Method::set, field::layout, 0x13, service)), Status::ok);
  service.set(field::id, 1);
  ASSERT_EQ(status_of(sa_request(Method::set, field::layout, 0x03, service)), Status::ok);
  advance(4999ms);
  EXPECT_EQ(count(field::layout), 2);
  advance(1ms);
  EXPECT_EQ(count(field::layout), 1);
}

TEST_F(Administration, AReportIsRepeatedUntilItIsAcknowledged) {
  subscribe(129);
  suffer_errors(fabric, port_id("s", 1), fabric::LinkError::physical, 100);
  advance(200ms);
  const wire::Mad first = client.receive().value().mad;
  wire::Mad second = client.receive().value().mad;
  EXPECT_EQ(first, second);
  EXPECT_EQ(first.part<sa::Record>(sa::data_offset).get(wire::notice::threshold::port),
            PortNumber{1});
  second.set(wire::mad::response_bit, true);
  EXPECT_EQ(client.send(second, {.lid = Lid{1}}), std::errc{});
  advance(10s);
  EXPECT_FALSE(client.receive());
}

TEST_F(Administration, ARebootIsReportedAsAPortThatWentAndCame) {
  subscribe(0xffff);
  port("s", 0).info.set(wire::port_info::lid, Lid::none);
  fabric.note_change();
  advance();
  for (const unsigned number : {65, 64}) {
    const auto notice = client.receive().value().mad.part<sa::Record>(sa::data_offset);
    EXPECT_EQ(raw(notice.get(wire::notice::trap_number)), number);
    EXPECT_EQ(get_gid(notice, sa::report::subject), port("s", 0).gid(0));
  }
}

TEST_F(Administration, ALimitedMemberSeesOnlyFullMembers) {
  for (const auto id : {port_id("b", 1), port_id("s", 0)}) {
    fabric[id].writable_tables().p_keys.set(0, PKey{0x7fff});
  }
  EXPECT_EQ(count(sa::node_record::layout), 1);
}

TEST_F(Administration, AnswersEveryRandomRequestAndGoesOn) {
  constexpr std::array methods{Method::get,   Method::set, Method::get_table,
                               sa::get_multi, sa::remove,  sa::get_trace_table};
  constexpr std::array<std::uint16_t, 20> attributes{0x01, 0x02, 0x03, 0x11, 0x12, 0x13, 0x14,
                                                     0x15, 0x17, 0x18, 0x20, 0x30, 0x31, 0x33,
                                                     0x35, 0x36, 0x38, 0x39, 0x3a, 0xf3};
  std::mt19937_64 random(1);
  for (unsigned round = 0; round < 20'000; ++round) {
    sa::Record record;
    const std::uint64_t density = 1 + random() % 16;
    for (auto& byte : record.bytes) {
      if (random() % density == 0) byte = random() % 2 == 0 ? random() % 4 : random();
    }
    if (round % 2 == 0) record.set(sa::record_lid, static_cast<Lid>(1 + random() % 3));
    const sa::Layout layout{.attribute = wire::Attribute{attributes[random() % attributes.size()]}};
    const std::uint64_t mask = random();
    wire::Mad request =
        sa_request(methods[random() % methods.size()], layout, mask & random(), record);
    request.set(sa::sm_key, random() % 2);
    request.set(wire::rmpp::active, request.get(wire::mad::method) == sa::get_multi);
    ASSERT_TRUE(client.ask(request, {.lid = Lid{1}})) << round;
  }
  EXPECT_EQ(count(sa::node_record::layout), 3);
}

class LargeAdministration : public Administration {
 protected:
  /// Adapters a and b, and seven switches of 254 ports in a row that hold 1,100 more.
  LargeAdministration() : Administration(net_file()) {}

  static std::string net_file() {
    std::string adapters;
    std::string switches;
    for (unsigned index = 0; index < 7; ++index) {
      switches += fmt::format("Switch 254 \"s{}\"\n", index);
      for (unsigned at = 0; at < 160 && index * 160 + at < 1102; ++at) {
        const unsigned serial = index * 160 + at;
        const std::string id = serial < 2 ? std::string(1, "ab"[serial]) : std::to_string(serial);
        adapters += fmt::format("Hca 1 \"{}\"\n[1] \"s{}\"[{}]\n\n", id, index, at + 1);
        switches += fmt::format("[{}] \"{}\"[1]\n", at + 1, id);
      }
      if (index > 0) switches += fmt::format("[253] \"s{}\"[254]\n", index - 1);
      if (index < 6) switches += fmt::format("[254] \"s{}\"[253]\n", index + 1);
      switches += "\n";
    }
    return adapters + switches;
  }
};

TEST_F(LargeAdministration, RefusesAllPairsOfPathsButListsAllNodes) {
  EXPECT_EQ(status_of(sa_request(Method::get_table, sa::path_record::layout)), sa::no_resources);
  EXPECT_EQ(count(sa::node_record::layout), 1109);
}

TEST_F(LargeAdministration, AGroupsTreeFollowsItsMembers) {
  namespace field = sa::member_record;
  const auto join = [&](const std::string& node) {
    sa::Record record;
    set_gid(record, field::group_gid, {0xff12'401b'ffff'0000, Guid{0xffff'ffff}});
    set_gid(record, field::port_gid, port(node, 1).gid(0));
    record.set(field::join_state, 1);
    return status_of(sa_request(Method::set, field::layout, 0x10003, record));
  };
  const auto exits = [&](const std::string& name) {
    const fabric::Node& node = fabric.node_of(port_id(name, 0));
    std::vector<unsigned> numbers;
    for (unsigned number = 0; number <= node.port_count; ++number) {
      if ((node.multicast_table[number / 16] >> number % 16 & 1U) != 0) numbers.push_back(number);
    }
    return numbers;
  };
  for (const char* node : {"170", "340", "341"}) ASSERT_EQ(join(node), Status::ok);
  EXPECT_EQ(exits("s0"), std::vector<unsigned>{});
  EXPECT_EQ(exits("s1"), (std::vector{11U, 254U}));
  EXPECT_EQ(exits("s2"), (std::vector{21U, 22U, 253U}));
  EXPECT_EQ(exits("s3"), std::vector<unsigned>{});
  set_plugged(fabric, port_id("170", 1), false);
  advance();
  EXPECT_EQ(exits("s1"), std::vector<unsigned>{});
  EXPECT_EQ(exits("s2"), (std::vector{21U, 22U}));
}

}  // namespace
}  // namespace ibtwin::test
