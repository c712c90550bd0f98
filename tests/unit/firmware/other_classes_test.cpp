#include <rapidcheck.h>

#include "sim/wire/congestion.hpp"
#include "sim/wire/vendor.hpp"
#include "tests/unit/firmware/managed.hpp"

namespace ibtwin::test {
namespace {

class OtherClasses : public Managed {
 protected:
  OtherClasses()
      : Managed(R"(
Hca 1 "a"
[1] "s"[1]

Hca 1 "b"
[1] "s"[2]

devid=0xb924
Switch 24 "s"
[1] "a"[1]
[2] "b"[1]
)") {}

  wire::VendorData ask_switch(wire::Attribute attribute, std::uint32_t modifier = 0,
                              const wire::VendorData& data = {}) {
    wire::Mad request = make_request(wire::MgmtClass::vendor_0a, wire::Method::get, attribute);
    request.set(wire::mad::modifier, modifier);
    request.put(wire::vendor::data_offset, data);
    Program program(*this, "a", wire::MgmtClass::vendor_0a);
    return program.ask(request, {.lid = switch_s})
        .value()
        .part<wire::VendorData>(wire::vendor::data_offset);
  }
};

TEST_F(OtherClasses, TheCongestionKeysLeaseEndsItsProtection) {
  const auto key_info = [&](wire::Method method, const wire::PmaData& data = {}) {
    return ask(wire::MgmtClass::congestion, method, host_b, wire::congestion::key_info, 0, data);
  };
  wire::PmaData wanted = with({{IB_CC_CONGESTION_KEY_INFO_CC_KEY_PROTECT_BIT_F, 1},
                               {IB_CC_CONGESTION_KEY_INFO_CC_KEY_LEASE_PERIOD_F, 5}});
  wanted.set(wire::congestion_key_info::key, 0x77);
  ASSERT_TRUE(key_info(wire::Method::set, wanted));
  advance(1h);
  EXPECT_FALSE(key_info(wire::Method::get));
  advance(4s);
  EXPECT_FALSE(key_info(wire::Method::get));
  advance(1s);
  EXPECT_EQ(key_info(wire::Method::get).value()[IB_CC_CONGESTION_KEY_INFO_CC_KEY_VIOLATIONS_F], 2);
  EXPECT_FALSE(key_info(wire::Method::set));
}

TEST_F(OtherClasses, UptimeCountsFromTheNodesStart) {
  advance(90s);
  fabric.node_of(port_id("s", 0)).started = 30s;
  EXPECT_EQ(ask_switch(wire::vendor::general_info).get(wire::general_info::uptime), 60);
}

TEST_F(OtherClasses, InfiniScale3ShowsXmitWaitWhereVendstatLooks) {
  port("s", 5).counters.add(fabric::Counter::xmit_wait, 1234);
  wire::VendorData records;
  records.set(wire::config_space::address(0), 0x10'013c + 0x2000);
  records = ask_switch(wire::vendor::config_space, 2U << 22U | 1U << 16U, records);
  EXPECT_EQ(records.get(wire::config_space::value(0)), 1234);
}

TEST(Agents, AnswerAnyGetOrSetWithAKnownStatus) {
  using wire::MgmtClass;
  EXPECT_TRUE(rc::check([] {
    Bench bench;
    bench.activate();
    for (unsigned round = 0; round < 50; ++round) {
      const auto kind = *rc::gen::element(MgmtClass::subnet, MgmtClass::performance,
                                          MgmtClass::congestion, MgmtClass::vendor_0a);
      const auto attribute = static_cast<wire::Attribute>(*rc::gen::resize(
          100, rc::gen::oneOf(rc::gen::inRange(0x10, 0x20), rc::gen::inRange(0x30, 0x38),
                              rc::gen::element(0x01, 0x50, 0x90, 0x91, 0xff90))));
      fabric::Arrival arrival{
          .port = *rc::gen::element(bench.port_id("b", 1), bench.port_id("s", 0)),
          .entry = PortNumber{1}};
      arrival.packet.envelope.source_qp = kind == MgmtClass::subnet ? QpNumber::smi : QpNumber::gsi;
      wire::Mad& mad = arrival.packet.mad;
      mad = make_request(kind, *rc::gen::element(wire::Method::get, wire::Method::set), attribute);
      mad.set(wire::mad::class_version, kind == MgmtClass::congestion ? 2 : 1);
      mad.set(wire::mad::modifier,
              *rc::gen::oneOf(rc::gen::inRange(0U, 10U), rc::gen::arbitrary<unsigned>()));
      // Bytes 64 to 71 stay zero, so that no key is set, unless they select a port.
      if (kind == MgmtClass::performance)
        mad.bytes[65] = *rc::gen::element<std::uint8_t>(0, 1, 8, 9, 255);
      for (unsigned count = 0; count < 8; ++count) {
        mad.bytes.at(*rc::gen::resize(100, rc::gen::inRange(72U, 256U))) =
            *rc::gen::arbitrary<std::uint8_t>();
      }
      RC_ASSERT(bench.fabric.firmware().process(arrival) == fabric::Firmware::Verdict::answered);
      const unsigned status = raw(mad.get(wire::mad::status));
      RC_ASSERT(status == 0U || status == 0x0cU || status == 0x1cU);
      bench.advance(1ms);
    }
  }));
}

}  // namespace
}  // namespace ibtwin::test
