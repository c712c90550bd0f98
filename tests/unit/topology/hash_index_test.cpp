#include "sim/topology/hash_index.hpp"

#include <gmock/gmock.h>

namespace ibtwin::topology {
namespace {

TEST(HashIndex, FindsEachKeyAtOnceAndAfterGrowing) {
  // Steps of GUIDs as net files, makers and SR-IOV count them.
  for (const std::uint64_t step : {1ULL, 2ULL, 1ULL << 8U, 1ULL << 32U, 1ULL << 48U}) {
    constexpr unsigned count = 3'000;
    HashIndex<std::uint64_t, unsigned> index;
    const auto find = [&](std::uint64_t key) {
      return index.find(key, [&](unsigned id) { return id * step == key; });
    };
    for (unsigned id = 0; id < count; ++id) {
      ASSERT_EQ(find(id * step), std::nullopt);
      index.insert(id * step, id);
      ASSERT_EQ(find(id * step), id);
    }
    for (unsigned id = 0; id < count; ++id) ASSERT_EQ(find(id * step), id);
  }
}

TEST(HashIndex, TellsKeysWithOneHashApart) {
  // Their hashes are all ones, so they also run past the last slot.
  constexpr std::uint64_t inverse_of_golden_ratio = 0xf1de'83e1'9937'733d;
  const auto key_of = [](unsigned id) { return (UINT64_MAX - id) * inverse_of_golden_ratio; };
  HashIndex<std::uint64_t, unsigned> index;
  for (unsigned id = 0; id < 5; ++id) index.insert(key_of(id), id);

  std::vector<unsigned> asked;
  const auto is_never = [&](unsigned id) {
    asked.push_back(id);
    return false;
  };
  EXPECT_EQ(index.find(key_of(5), is_never), std::nullopt);
  EXPECT_THAT(asked, testing::UnorderedElementsAre(0, 1, 2, 3, 4));
  for (unsigned wanted = 0; wanted < 5; ++wanted)
    EXPECT_EQ(index.find(key_of(wanted), [&](unsigned id) { return id == wanted; }), wanted);
}

}  // namespace
}  // namespace ibtwin::topology
