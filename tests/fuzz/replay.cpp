// Runs every fuzz target on its seeds, and on a little fixed noise, without libFuzzer.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

namespace {

using FuzzEntry = int(const std::uint8_t* data, std::size_t size);

void replay(const std::string& name, FuzzEntry* entry) {
  std::error_code absent;
  const std::string folder = IBTWIN_SOURCE_DIR "/tests/fuzz/seeds/" + name;
  for (const auto& seed : std::filesystem::directory_iterator(folder, absent)) {
    std::ifstream file(seed.path(), std::ios::binary);
    const std::vector<std::uint8_t> bytes{std::istreambuf_iterator(file), {}};
    ASSERT_FALSE(bytes.empty()) << seed.path();
    entry(bytes.data(), bytes.size());
  }
  std::independent_bits_engine<std::mt19937, 8, unsigned> noise;
  for (std::size_t size = 1; size <= 4096; size *= 2) {
    std::vector<std::uint8_t> bytes(size);
    std::ranges::generate(bytes, std::ref(noise));
    entry(bytes.data(), bytes.size());
  }
}

}  // namespace

// Made by CMakeLists.txt: each target's source, and a test that replays it.
#include "fuzz_targets.inc"
