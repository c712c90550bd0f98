// Chance as a hash of a seed and the thing decided. The standard library's hashes and distributions
// differ between its versions, and a seed's results must not.
#pragma once

#include <cstdint>

namespace ibtwin::fabric {

/// SplitMix64's finaliser (Steele, Lea and Flood, 2014), over both values.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash += (value + 1) * 0x9e37'79b9'7f4a'7c15;
  hash = (hash ^ (hash >> 30U)) * 0xbf58'476d'1ce4'e5b9;
  hash = (hash ^ (hash >> 27U)) * 0x94d0'49bb'1331'11eb;
  return hash ^ (hash >> 31U);
}

template <class Bytes>
constexpr std::uint64_t mix_bytes(std::uint64_t hash, const Bytes& bytes) {
  for (const auto byte : bytes) hash = mix(hash, static_cast<std::uint8_t>(byte));
  return hash;
}

/// True for that share of all hashes.
constexpr bool happens(std::uint64_t hash, double probability) {
  return static_cast<double>(hash >> 11U) * 0x1p-53 < probability;
}

}  // namespace ibtwin::fabric
