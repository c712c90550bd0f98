// A completion queue, and the channel that tells of its completions.
#pragma once

#include <memory>

#include "sim/host/verbs/context.hpp"
#include "sim/host/verbs/queues/ring.hpp"

namespace ibtwin::host::verbs {

struct CompletionChannel {
  std::unique_ptr<EventChannel> events;
  std::uint32_t users = 0;
};

class CompletionQueue {
 public:
  /// The channel may be null. Throws Refusal.
  CompletionQueue(Context& context, std::uint64_t user_handle, std::uint32_t entries,
                  CompletionChannel* channel);

  [[nodiscard]] const Ring& ring() const { return *ring_; }
  /// False if the queue is full, or has been. It is then of no more use (C11-38).
  [[nodiscard]] bool push(const ib_uverbs_wc& completion, bool is_solicited);
  void arm(bool solicited_only);
  /// Moves the completions into a new ring. Throws Refusal.
  void resize(std::uint32_t entries);
  /// Takes back the unread events, and counts those that the program must acknowledge.
  ib_uverbs_destroy_cq_resp settle_events();

  /// The QPs that complete here.
  std::uint32_t users = 0;

 private:
  enum class Armed : std::uint8_t { no, solicited, any };

  void overrun();

  Context& context_;
  Use charge_;
  std::unique_ptr<Ring> ring_;
  std::uint32_t producer_ = 0;
  /// What the ring showed last. Reading it anew for each completion would cost a cache miss.
  std::uint32_t known_consumer_ = 0;
  Armed armed_ = Armed::no;
  bool has_overrun_ = false;
  AsyncEvents async_events_;
  CompletionChannel* channel_;
  Use channel_use_;
  std::uint32_t notifications_ = 0;
};

}  // namespace ibtwin::host::verbs
