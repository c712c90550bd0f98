// How a program tells the server that a QP has new send requests, without a system call.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace ibtwin::protocol {

/// It lies in the memfd that holds the queues of one uverbs file. QPs go by their handles.
struct Doorbells {
  static constexpr std::uint32_t max_qps = 65'536;
  /// A write that passes by the shim lands on the first page, so nothing is kept there.
  static constexpr long offset = 4096;

  void ring(std::uint32_t qp) {
    words[qp / 64] |= std::uint64_t{1} << (qp % 64);
    groups |= std::uint64_t{1} << (qp / 64 / words_a_group);
  }

  [[nodiscard]] bool any_rung() const { return groups != 0; }

  /// Calls `hear` once for each QP that has been rung since the last time. Gives their number.
  template <class Hear>
  unsigned take(Hear hear) {
    unsigned count = 0;
    for (std::uint64_t rung = any_rung() ? groups.exchange(0) : 0; rung != 0; rung &= rung - 1) {
      const std::uint32_t first = std::countr_zero(rung) * words_a_group;
      for (std::uint32_t word = first; word < first + words_a_group; ++word) {
        for (std::uint64_t bits = words[word] == 0 ? 0 : words[word].exchange(0); bits != 0;
             bits &= bits - 1, ++count) {
          hear(word * 64 + std::countr_zero(bits));
        }
      }
    }
    return count;
  }

  static constexpr std::uint32_t words_a_group = max_qps / 64 / 64;

  /// A bit for each group of words in which a bit may be set, and a bit for each QP.
  std::atomic<std::uint64_t> groups;
  std::array<std::atomic<std::uint64_t>, max_qps / 64> words;
  /// The server's promise that a QP's doorbell succeeds. Without it the shim asks, and waits.
  std::array<std::atomic<std::uint8_t>, max_qps> is_allowed;
};

/// What stands for a completion channel in commands. Both ends of its pipe have that inode.
constexpr std::int32_t channel_id(std::uint64_t inode) {
  return static_cast<std::int32_t>(inode & INT32_MAX);
}

}  // namespace ibtwin::protocol
