#include "sim/arguments/units.hpp"

#include <gtest/gtest.h>

namespace ibtwin {
namespace {

TEST(Units, TimesAreInSeconds) {
  EXPECT_EQ(seconds_in("1.5"), 1.5);
  EXPECT_EQ(seconds_in("200ms"), 0.2);
  EXPECT_EQ(seconds_in("50us"), 50e-6);
  EXPECT_EQ(seconds_in("7ns"), 7e-9);
  EXPECT_EQ(seconds_in("2min"), 120);
  EXPECT_EQ(seconds_in("1h"), 3600);
  for (const char* text : {"", "ms", "1M", "10G", "1 s", "1sec"})
    EXPECT_FALSE(seconds_in(text)) << text;
}

TEST(Units, AmountsAreDecimalOrBinaryAndNeverBits) {
  EXPECT_EQ(amount_in("10G"), 1e10);
  EXPECT_EQ(amount_in("2.5kB"), 2500);
  EXPECT_EQ(amount_in("1Gi"), 1'073'741'824);
  for (const char* text : {"", "G", "10Gb", "10m", "200ms"}) EXPECT_FALSE(amount_in(text)) << text;
}

TEST(Units, AnIntegerMustComeOutWhole) {
  EXPECT_EQ(integer_in("18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(integer_in("4Ki"), 4096U);
  EXPECT_EQ(integer_in("1.1k"), 1100U);
  for (const char* text :
       {"", "1.0", "1e3", "1.0001k", "-1k", "0x1k", "99999T", "18446744073709551616"})
    EXPECT_FALSE(integer_in(text)) << text;
}

}  // namespace
}  // namespace ibtwin
