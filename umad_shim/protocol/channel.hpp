// The memory that the server shares with all users of one umad file. They may die at any
// instruction or write anything here, so the server trusts none of it and takes none of its locks.
#pragma once

#include <pthread.h>

#include <span>
#include <type_traits>

#include "umad_shim/protocol/protocol.hpp"

namespace ibtwin::protocol {

inline constexpr std::size_t cache_line = 64;
/// Processors fetch lines in pairs.
inline constexpr std::size_t apart = 2 * cache_line;
inline constexpr std::size_t mad_size = 256;
/// One MAD behind the longer of the two headers.
inline constexpr std::size_t max_in_ring = 64 + mad_size;
inline constexpr std::uint32_t ring_size = 64;
inline constexpr std::int32_t nowhere = -1;

/// For counters that wrap.
constexpr bool precedes(std::uint32_t one, std::uint32_t other) {
  return static_cast<std::int32_t>(other - one) > 0;
}

/// A line that stays the same stays in the other side's cache.
template <class Value>
void store_if_new(std::atomic<Value>& place, std::type_identity_t<Value> value) {
  if (place != value) place = value;
}

/// What a thread does in each turn of a spin.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// A line that another core has written takes 100 ns to come. These come side by side.
template <class Slot>
void prefetch(const Slot& slot) {
  for (std::size_t offset = 0; offset < sizeof slot; offset += cache_line) {
    __builtin_prefetch(reinterpret_cast<const char*>(&slot) + offset);
  }
}

template <class Slot>
void prefetch_for_writing(const Slot& slot) {
  for (std::size_t offset = 0; offset < sizeof slot; offset += cache_line) {
    const char* line = reinterpret_cast<const char*>(&slot) + offset;
#if defined(__x86_64__)
    asm("prefetchw %0" : : "m"(*line));  // The builtin gives it only with -mprfchw.
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

struct alignas(cache_line) Answer {
  /// Held by the calling thread.
  pthread_mutex_t caller;
  std::uint32_t last_ticket;
  /// A futex. The server writes the call's ticket here last.
  std::atomic<std::uint32_t> ticket;
  std::atomic<std::uint32_t> is_asleep;
  Reply reply;
};

/// A write on its way to the server.
struct alignas(cache_line) Submission {
  /// The slot of a write that is certain to succeed, and whose caller has not waited.
  static constexpr std::uint32_t posted = UINT32_MAX;

  std::atomic<std::uint32_t> size;
  std::atomic<std::uint32_t> slot;
  std::atomic<std::uint32_t> ticket;
  std::array<std::uint8_t, max_in_ring> bytes;
};

/// A message on its way to the program.
struct alignas(cache_line) Parcel {
  /// One more than its place, once the rest is there.
  std::atomic<std::uint32_t> seal;
  std::atomic<std::uint32_t> sequence;
  std::atomic<std::uint32_t> size;
  std::array<std::uint8_t, max_in_ring> bytes;
};

template <class Slot>
class Ring {
 public:
  /// Places that follow each other lie apart. A processor that reads one slot fetches what comes
  /// after it too, and would take it from the core that is about to fill it.
  Slot& operator[](std::uint32_t place) { return slots_[place * stride % ring_size]; }

 private:
  static constexpr std::uint32_t stride = 27;
  std::array<Slot, ring_size> slots_;
};

/// Fields share a cache line if one side writes them, at one rhythm.
struct Channel {  // NOLINT(clang-analyzer-optin.performance.Padding)
  // The server's, changed seldom.
  std::atomic<std::uint32_t> header_size;
  std::atomic<std::uint32_t> reads_may_fail;
  /// The likeness of a write that has succeeded, for as long as the next such one would.
  std::atomic<std::uint32_t> precedent;
  /// No message from this one on is too long for a ring.
  std::atomic<std::uint32_t> short_from;
  /// Not zero while the server attends the file: it will then come back unasked, wake those who
  /// doze and move parcels to the socket. It counts as alive until that CLOCK_MONOTONIC nanosecond.
  std::atomic<std::int64_t> attended_until;
  /// The core on which the server spins, or `nowhere`.
  std::atomic<std::int32_t> server_cpu;
  /// From before the first parcel until the last has been moved to the socket.
  std::atomic<std::uint32_t> uses_parcels;

  // The server's, changed for each MAD.
  /// Messages so far: those that arrived, and those on their way into the socket or the ring.
  alignas(apart) std::atomic<std::uint32_t> arrived;
  std::atomic<std::uint32_t> delivered;

  // The same, but readers spin on these.
  /// The messages that have got there.
  alignas(apart) std::atomic<std::uint32_t> readable;
  /// Submissions that are done with. What firmware answers to them is readable.
  std::atomic<std::uint32_t> settled;

  /// Set by the server before it sleeps. One writer clears it and rings.
  alignas(apart) std::atomic<std::uint32_t> needs_doorbell;
  /// A futex. Set by a reader before it sleeps on it, and cleared by the server as it wakes them.
  std::atomic<std::uint32_t> is_dozing;

  alignas(apart) std::atomic<std::uint32_t> submitted;

  alignas(apart) std::atomic<std::uint32_t> read;
  /// Whoever moves this past a parcel has it: a reader, or the server taking it back.
  std::atomic<std::uint32_t> parcels_start;

  /// Where the doorbell was last rung, and by which thread.
  alignas(apart) std::atomic<std::int32_t> client_cpu;
  std::atomic<pthread_t> ringer;
  /// Whether another thread than that one last waited for a message.
  std::atomic<std::uint32_t> has_reading_thread;

  /// Set by a thread that spins or dozes, and cleared by one that waits in the kernel.
  alignas(apart) std::atomic<std::uint32_t> wants_parcels;
  /// Set for good by epoll, which waits in the kernel without saying when.
  std::atomic<std::uint32_t> needs_socket;

  /// Held from looking at a message until it is taken, and never while waiting for one.
  alignas(apart) pthread_mutex_t reader;
  /// Held while a submission is filled in. Nobody waits for it.
  alignas(apart) pthread_mutex_t writer;
  /// Above the low half of every TID that an SMP has been written with.
  std::atomic<std::uint64_t> unused_tids;
  /// What `settled` was when a writer last looked, which it does only when the ring seems full.
  std::atomic<std::uint32_t> known_settled;

  std::array<Answer, 16> answers;
  Ring<Submission> submissions;
  Ring<Parcel> parcels;
};

/// What the shim must know of a write to tell that it cannot fail.
class Written {
 public:
  Written(std::span<const std::uint8_t> bytes, std::size_t header_size)
      : bytes_(bytes), mad_(header_size) {}

  [[nodiscard]] bool is_smp() const {
    return bytes_.size() >= mad_ + tid_low + 4 && (at(mgmt_class) & ~directed) == subnet;
  }

  /// Needs an SMP.
  [[nodiscard]] std::uint32_t tid() const {
    std::uint32_t value = 0;
    for (std::size_t index = 0; index < 4; ++index) value = value << 8U | at(tid_low + index);
    return value;
  }

  /// Zero unless it is an ordinary SubnGet or SubnSet that leaves its port. Linux accepts two of
  /// one likeness alike, provided that their TIDs are free.
  [[nodiscard]] std::uint32_t likeness() const {
    if (bytes_.size() != mad_ + mad_size || !is_smp() || bytes_[grh_present] != 0) return 0;
    std::uint32_t agent = 0;
    std::memcpy(&agent, bytes_.data(), sizeof agent);
    if (agent > UINT8_MAX || (at(method) != get && at(method) != set)) return 0;
    const std::uint32_t common = agent << 8U | at(mgmt_class);
    if (at(mgmt_class) == subnet) return common;
    const bool sets_out = (at(direction) & returning) == 0 && at(hop_pointer) == 0 &&
                          at(hop_count) > 0 && at(hop_count) <= max_hops &&
                          at(dr_slid) == permissive && at(dr_slid + 1) == permissive;
    return sets_out ? at(first_port) << 16U | common : 0;
  }

 private:
  // The shim links nothing of ours, so it cannot take these from sim/wire.
  static constexpr std::size_t grh_present = 32;
  static constexpr std::size_t mgmt_class = 1, method = 3, direction = 4, hop_pointer = 6,
                               hop_count = 7, tid_low = 12, dr_slid = 32, first_port = 129;
  static constexpr unsigned subnet = 0x01, directed = 0x80, get = 0x01, set = 0x02,
                            returning = 0x80, max_hops = 63, permissive = 0xff;

  [[nodiscard]] unsigned at(std::size_t offset) const { return bytes_[mad_ + offset]; }

  std::span<const std::uint8_t> bytes_;
  std::size_t mad_;
};

}  // namespace ibtwin::protocol
