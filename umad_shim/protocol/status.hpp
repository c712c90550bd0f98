// The memory that the server shares with every program. They can only read it.
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace ibtwin::protocol {

struct CachedAttribute {
  /// It is current while this equals Status::changes, and is not overwritten during that time.
  std::atomic<std::uint64_t> valid_for;
  std::uint64_t key;
  std::uint8_t size;
  std::array<char, 47> text;
};

/// FNV-1a.
constexpr std::uint64_t attribute_key(std::uint32_t host, std::string_view path) {
  constexpr std::uint64_t prime = 0x100'0000'01b3;
  std::uint64_t hash = (0xcbf2'9ce4'8422'2325 ^ host) * prime;
  for (const char letter : path) hash = (hash ^ static_cast<std::uint8_t>(letter)) * prime;
  return hash;
}

struct Status {
  /// A robust mutex that the fabric's thread takes and never gives up. Linux marks it when that
  /// thread ends, even by SIGKILL.
  pthread_mutex_t server;
  /// Raised by whatever may change a cached attribute, before any program can see the change.
  std::atomic<std::uint64_t> changes;
  /// A hash table of the sysfs values that programs have asked for, with linear probing.
  std::array<CachedAttribute, 4096> attributes;

  [[nodiscard]] bool has_server_ended() const {
    return (__atomic_load_n(&server.__data.__lock, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED) != 0;
  }

  /// The place that has this key at that count of changes, or else a free one. Null if the places
  /// that the key may have are all taken.
  template <class Self>
  static auto* place_of(Self& status, std::uint64_t key, std::uint64_t changes) {
    constexpr unsigned max_probes = 8;
    for (unsigned probe = 0; probe < max_probes; ++probe) {
      auto* place = &status.attributes[(key + probe) % status.attributes.size()];
      if (place->valid_for != changes || place->key == key) return place;
    }
    return decltype(status.attributes.data()){};
  }
};

}  // namespace ibtwin::protocol
