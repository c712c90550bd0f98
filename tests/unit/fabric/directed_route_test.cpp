#include <gtest/gtest.h>

#include "tests/unit/support/bench.hpp"

namespace ibtwin::fabric {
namespace {

/// Their LIDs are 1 to 5, in this order.
constexpr std::string_view chain = R"(
Hca 1 "a"
[1] "s"[1]

Switch 2 "s"
[1] "a"[1]
[2] "t"[1]

Switch 2 "t"
[1] "s"[2]
[2] "u"[1]

Switch 2 "u"
[1] "t"[2]
[2] "b"[1]

Hca 1 "b"
[1] "u"[2]
)";

class DirectedRoute : public testing::Test, public test::Bench {
 protected:
  DirectedRoute() : Bench(chain) { activate(); }

  /// The first letter of the node that answers, or '-'.
  char reached(Lid before, std::initializer_list<unsigned> path, Lid after = Lid::permissive) {
    wire::Mad smp = test::directed(wire::Method::get, wire::smp::node_description, path);
    if (before != Lid::permissive) smp.set(wire::smp::dr_slid, Lid{1});
    smp.set(wire::smp::dr_dlid, after);
    const auto response = program_.ask(smp, {.lid = before});
    return response ? static_cast<char>(response->bytes[wire::smp::data_offset]) : '-';
  }

 private:
  test::Program program_{*this, "a", wire::MgmtClass::directed};
};

TEST_F(DirectedRoute, FollowsItsPathAlsoBackwards) {
  EXPECT_EQ(reached(Lid::permissive, {}), 'a');
  EXPECT_EQ(reached(Lid::permissive, {1, 2, 2, 2}), 'b');
  EXPECT_EQ(reached(Lid::permissive, {1, 2, 1}), 's');
}

TEST_F(DirectedRoute, EndsAtAPortThatIsMissingOrAtAnAdapter) {
  EXPECT_EQ(reached(Lid::permissive, {1, 3}), '-');
  EXPECT_EQ(reached(Lid::permissive, {1, 0}), '-');
  EXPECT_EQ(reached(Lid::permissive, {1, 2, 2, 2, 1}), '-');
}

TEST_F(DirectedRoute, MayHaveLidRoutedPartsBeforeAndAfter) {
  EXPECT_EQ(reached(Lid{3}, {2, 2}), 'b');
  EXPECT_EQ(reached(Lid::permissive, {1}, Lid{5}), 'b');
  EXPECT_EQ(reached(Lid::permissive, {1}, Lid{4}), 'u');
  EXPECT_EQ(reached(Lid{2}, {2}, Lid{5}), 'b');
}

}  // namespace
}  // namespace ibtwin::fabric
