#include "sim/wire/rate.hpp"

#include <gmock/gmock.h>
#include <infiniband/mad.h>

namespace ibtwin::wire {
namespace {

std::string as_libibmad_says(ib_mad_dump_fn* dump, unsigned mask) {
  std::array<char, 128> text{};
  dump(text.data(), text.size(), &mask, sizeof mask);
  return text.data();
}

TEST(Rate, WidthsHaveLibibmadsBits) {
  for (const Width width : {Width::x1, Width::x2, Width::x4, Width::x8, Width::x12}) {
    const unsigned mask = encode(Widths{width});
    EXPECT_EQ(as_libibmad_says(mad_dump_linkwidth, mask), std::to_string(lanes(width)) + "X");
    EXPECT_EQ(decode_widths(mask), Widths{width});
  }
}

TEST(Rate, SpeedsHaveLibibmadsBits) {
  const auto base = [](Speed speed) {
    return as_libibmad_says(mad_dump_linkspeed, encode(Speeds{speed}).base);
  };
  const auto extended = [](Speed speed) {
    return as_libibmad_says(mad_dump_linkspeedext, encode(Speeds{speed}).extended);
  };
  EXPECT_EQ(base(Speed::sdr), "2.5 Gbps");
  EXPECT_EQ(base(Speed::ddr), "5.0 Gbps");
  EXPECT_EQ(base(Speed::qdr), "10.0 Gbps");
  EXPECT_EQ(extended(Speed::fdr), "14.0625 Gbps");
  EXPECT_EQ(extended(Speed::edr), "25.78125 Gbps");
  EXPECT_EQ(extended(Speed::hdr), "53.125 Gbps");
  EXPECT_EQ(extended(Speed::ndr), "106.25 Gbps");
}

TEST(Rate, WidthAndSpeedAreNegotiatedApart) {
  const Rates wide = Rates::up_to({Width::x12, Speed::ddr});
  const Rates fast = Rates::up_to({Width::x4, Speed::xdr});
  EXPECT_EQ(negotiate(wide, fast), (Rate{Width::x4, Speed::ddr}));
  EXPECT_EQ(negotiate(wide, {.widths = {Width::x4}, .speeds = {Speed::edr}}), std::nullopt);
  EXPECT_EQ(negotiate(wide, {.widths = {Width::x2}, .speeds = {Speed::sdr}}), std::nullopt);
}

}  // namespace
}  // namespace ibtwin::wire
