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

TEST(Rate, ASetHasTheBitsOfAllItsMembers) {
  EXPECT_EQ(
      as_libibmad_says(mad_dump_linkwidthsup, encode(Widths{Width::x1, Width::x4, Width::x12})),
      "1X or 4X or 12X");
  const SpeedMasks masks = encode(Speeds{Speed::sdr, Speed::qdr, Speed::fdr, Speed::hdr});
  EXPECT_EQ(as_libibmad_says(mad_dump_linkspeedsup, masks.base), "2.5 Gbps or 10.0 Gbps");
  EXPECT_EQ(as_libibmad_says(mad_dump_linkspeedextsup, masks.extended),
            "14.0625 Gbps or 53.125 Gbps");
}

TEST(Rate, IsReadInAnyLetterCaseButOnlyWhole) {
  EXPECT_EQ(parse_rate("12Xfdr10"), (Rate{Width::x12, Speed::fdr10}));
  EXPECT_EQ(parse_rate("1xXDR"), (Rate{Width::x1, Speed::xdr}));
  // The last differs from a rate only in the bit that tells a letter's cases apart.
  for (const char* text :
       {"", "x", "4x", "xEDR", "04xEDR", "3xEDR", "4yEDR", "4xED", "4xEDR1", "4xFDR1\x10"})
    EXPECT_EQ(parse_rate(text), std::nullopt) << text;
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
