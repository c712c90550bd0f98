#include "sim/host/verbs/queues/completion_queue.hpp"

#include <algorithm>
#include <cstring>

namespace ibtwin::host::verbs {
namespace {

std::unique_ptr<Ring> completion_ring(Context& context, std::uint32_t entries) {
  if (entries == 0) refuse(std::errc::invalid_argument, "cqe must be at least 1");
  context.adapter().check(Limit::cqe, "cqe", entries);
  return std::make_unique<Ring>(context.shared_memory(), entries, sizeof(ib_uverbs_wc));
}

}  // namespace

CompletionQueue::CompletionQueue(Context& context, std::uint64_t user_handle, std::uint32_t entries,
                                 CompletionChannel* channel)
    : context_(context),
      charge_(context.adapter().charge(Limit::cq)),
      ring_(completion_ring(context, entries)),
      async_events_(context, user_handle),
      channel_(channel),
      channel_use_(channel == nullptr ? Use() : Use(channel->users)) {}

bool CompletionQueue::push(const ib_uverbs_wc& completion, bool is_solicited) {
  const std::uint32_t next = ring_->after(producer_);
  if (next == known_consumer_) known_consumer_ = ring_->consumer();
  if (next == known_consumer_ && !has_overrun_) overrun();
  if (has_overrun_) return false;
  std::memcpy(ring_->slot(producer_).data(), &completion, sizeof completion);
  ring_->set_producer(producer_ = next);

  const Armed needed = is_solicited || completion.status != 0 ? Armed::solicited : Armed::any;
  if (armed_ < needed || channel_ == nullptr) return true;
  armed_ = Armed::no;
  const ib_uverbs_comp_event_desc event{.cq_handle = async_events_.subject()};
  if (context_.push(*channel_->events, bytes_of(event))) ++notifications_;
  return true;
}

void CompletionQueue::overrun() {
  has_overrun_ = true;
  async_events_.raise(Event::cq_error);
  context_.report(
      Finding::Kind::cq_overrun,
      because("A completion queue of {} entries was full when another completion came, so it got "
              "IBV_EVENT_CQ_ERR and its QPs fail. Poll it sooner, or give it room for all the "
              "work requests of its QPs.",
              ring_->capacity()));
}

void CompletionQueue::arm(bool solicited_only) {
  armed_ = std::max(armed_, solicited_only ? Armed::solicited : Armed::any);
}

void CompletionQueue::resize(std::uint32_t entries) {
  std::unique_ptr<Ring> fresh = completion_ring(context_, entries);
  const std::uint32_t first = ring_->consumer();
  const std::uint32_t count = ring_->distance(first, producer_);
  if (count > entries) {
    refuse(std::errc::invalid_argument, "the queue holds {} completions, and cqe is only {}", count,
           entries);
  }
  for (std::uint32_t index = 0; index < count; ++index) {
    std::ranges::copy(ring_->slot(first + index), fresh->slot(index).begin());
  }
  ring_ = std::move(fresh);
  ring_->set_producer(producer_ = count);
  known_consumer_ = 0;
}

ib_uverbs_destroy_cq_resp CompletionQueue::settle_events() {
  if (notifications_ > 0) {
    notifications_ -=
        channel_->events->withdraw(async_events_.subject(), sizeof(ib_uverbs_comp_event_desc));
  }
  return {.comp_events_reported = notifications_, .async_events_reported = async_events_.settle()};
}

}  // namespace ibtwin::host::verbs
