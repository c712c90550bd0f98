// A QP's send queue.
#pragma once

#include "sim/host/verbs/queues/ring.hpp"
#include "sim/host/verbs/queues/work_request.hpp"

namespace ibtwin::host::verbs {

/// An entry is posted, then taken, then finished. As on adapters, its slot comes free only with a
/// completion: its own, or that of a later entry.
class SendQueue {
 public:
  /// `data_size` is the room for buffers or inline data. Throws Refusal.
  SendQueue(SharedMemory& memory, std::uint32_t entries, std::size_t data_size)
      : ring_(memory, entries, send_entry_size + data_size) {}

  [[nodiscard]] const Ring& ring() const { return ring_; }
  [[nodiscard]] std::uint32_t max_inline() const { return ring_.slot_size() - send_entry_size; }
  [[nodiscard]] std::uint32_t waiting() const { return ring_.distance(taken_, posted_); }

  /// One of these two answers each doorbell.
  void accept_new_entries() { posted_ = ring_.producer(); }
  void reject_new_entries() { ring_.set_producer(posted_); }

  /// One must be waiting.
  void take(SendRequest& request) {
    decode(ring_.slot(taken_), request);
    taken_ = ring_.after(taken_);
  }

  /// For the oldest entry that has been taken. It must come before the completion shows, since the
  /// program may post again at once.
  void finish(bool has_completion) {
    finished_ = ring_.after(finished_);
    if (has_completion) ring_.set_consumer(freed_ = finished_);
  }

  /// Whether every slot holds a finished entry, so that none can ever come free.
  [[nodiscard]] bool is_stuck() const {
    return ring_.distance(freed_, finished_) == ring_.capacity();
  }

  void clear() { ring_.set_consumer(freed_ = finished_ = taken_ = posted_ = ring_.producer()); }

 private:
  Ring ring_;
  std::uint32_t posted_ = 0;
  std::uint32_t taken_ = 0;
  std::uint32_t finished_ = 0;
  std::uint32_t freed_ = 0;
};

}  // namespace ibtwin::host::verbs
