// The memory that the server shares with all users of one device file. They may die at any
// instruction or write anything here, so the server checks all that it reads and takes no lock.
#pragma once

#include <pthread.h>

#include "sim/host/file_rules.hpp"
#include "umad_shim/protocol/posting.hpp"
#include "umad_shim/protocol/protocol.hpp"

namespace ibtwin::protocol {

/// Processors fetch cache lines in pairs, so fields with different writers lie this far apart.
inline constexpr std::size_t line_pair = 128;
inline constexpr std::uint32_t ring_size = 64;
inline constexpr std::size_t max_reply = 1024;
inline constexpr std::int32_t no_cpu = -1;

/// What a thread does in each turn of a spin.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// A write or a message: at most one MAD behind the longer of umad's two headers.
struct alignas(line_pair) Slot {
  std::uint32_t size;
  std::array<std::uint8_t, 64 + mad_size> bytes;

  /// Fetches all its cache lines from the other core at once, and not one after the other.
  void prefetch() const {
    for (std::size_t offset = 0; offset < bytes.size(); offset += line_pair / 2)
      __builtin_prefetch(&bytes[offset]);
    __builtin_prefetch(&bytes.back());
  }
};

class Ring {
 public:
  /// Consecutive slots lie apart. A processor that reads one slot also fetches the memory after it,
  /// and would take that from the core that is about to fill it.
  Slot& operator[](std::uint32_t position) { return slots_[position * stride % ring_size]; }

 private:
  static constexpr std::uint32_t stride = 27;
  std::array<Slot, ring_size> slots_;
};

/// Where a file's unread messages are. It is one word, so that each change is a single step.
struct alignas(std::uint64_t) Unread {
  /// Those that are too long for a slot, or found the ring full, and all that came after them.
  std::uint32_t at_server;
  /// The oldest ones, and the position of the first.
  std::uint8_t in_ring;
  std::uint8_t first;
  /// One-byte packets in the socket or on their way there, which make it readable to the kernel.
  /// The server adds one for new messages, and the reader of the last message removes them all.
  std::uint16_t wakeups;

  [[nodiscard]] bool any() const { return at_server != 0 || in_ring != 0; }
};
static_assert(std::atomic<Unread>::is_always_lock_free);

/// Applies `change` to the word in one step, and gives the result.
template <class Change>
Unread update(std::atomic<Unread>& word, Change change) {
  Unread before = word.load();
  while (true) {
    Unread after = before;
    change(after);
    if (word.compare_exchange_weak(before, after)) return after;
  }
}

/// Where the result of one call goes.
struct Answer {
  /// Held by the calling thread.
  pthread_mutex_t caller;
  std::uint32_t last_ticket;
  /// A futex. The server writes the call's ticket here last.
  std::atomic<std::uint32_t> ticket;
  Reply reply;
  std::uint32_t size;
};

/// What the server tells a file's users. It changes seldom, and they read it without a lock.
struct FileState {
  host::SizeLimits limits;
  /// By agent, the shape of a write that has succeeded and would do so again: see posting.hpp.
  std::array<std::uint32_t, max_agents> accepted_shapes;
  std::uint32_t reads_may_fail;
  std::uint32_t is_removed;
};

struct Channel {  // NOLINT(clang-analyzer-optin.performance.Padding)
  FileState state;
  /// The core on which the server spins, or no_cpu. While it spins, it needs no doorbell.
  std::atomic<std::int32_t> server_cpu;
  std::atomic<std::uint32_t> doorbells_heard;
  /// Set for good by epoll_ctl. The file's writes are then not posted.
  std::atomic<std::uint32_t> is_in_epoll;

  alignas(line_pair) std::atomic<Unread> unread;
  /// How many of the posted writes have been carried out, and answered if firmware answers them.
  std::atomic<std::uint32_t> writes_done;

  alignas(line_pair) std::atomic<std::uint32_t> writes_posted;

  /// Held from looking at a message until it is taken, and never while waiting for one.
  alignas(line_pair) pthread_mutex_t reader;
  /// Held while a write is posted. Nobody waits for it, since its holder may have been stopped.
  alignas(line_pair) pthread_mutex_t writer;
  /// One more than doorbells_heard, while a doorbell is on its way.
  std::atomic<std::uint32_t> doorbell_rung;
  /// By agent, above the low half of every TID that it has sent a request with.
  std::array<std::atomic<std::uint64_t>, max_agents> unused_tids;

  std::array<Answer, 16> answers;
  std::array<std::array<std::uint8_t, max_reply>, 16> answer_bytes;
  Ring writes;
  Ring messages;
};

}  // namespace ibtwin::protocol
