#include "sim/host/verbs/queues/receive_queue.hpp"

#include <algorithm>

namespace ibtwin::host::verbs {

ReceiveQueue::ReceiveQueue(Context& context, ProtectionDomain& domain, std::uint32_t entries,
                           std::uint32_t max_buffers)
    : context_(context),
      domain_(domain),
      domain_use_(domain.users),
      max_buffers_(max_buffers),
      ring_(make_ring(entries)) {}

std::unique_ptr<Ring> ReceiveQueue::make_ring(std::uint32_t entries) const {
  return std::make_unique<Ring>(context_.shared_memory(), entries,
                                receive_entry_size + max_buffers_ * sizeof(Buffer));
}

std::optional<ReceiveRequest> ReceiveQueue::take() {
  std::optional<ReceiveRequest> request;
  if (size() == 0) return request;
  decode(ring_->slot(consumer_), request.emplace());
  ring_->set_consumer(consumer_ = ring_->after(consumer_));
  return request;
}

void ReceiveQueue::resize(std::uint32_t entries) {
  const std::uint32_t count = size();
  if (count > entries) {
    refuse(std::errc::invalid_argument, "the queue holds {} receives, and max_wr is only {}", count,
           entries);
  }
  std::unique_ptr<Ring> fresh = make_ring(entries);
  for (std::uint32_t index = 0; index < count; ++index) {
    std::ranges::copy(ring_->slot(consumer_ + index), fresh->slot(index).begin());
  }
  ring_ = std::move(fresh);
  ring_->set_producer(count);
  consumer_ = 0;
}

SharedReceiveQueue::SharedReceiveQueue(Context& context, ProtectionDomain& domain,
                                       std::uint64_t user_handle, std::uint32_t entries,
                                       std::uint32_t max_buffers)
    : ReceiveQueue(context, domain, entries, max_buffers),
      async_events(context, user_handle),
      charge_(context.adapter().charge(Limit::srq)) {}

std::optional<ReceiveRequest> SharedReceiveQueue::take() {
  std::optional<ReceiveRequest> request = ReceiveQueue::take();
  if (request && size() < limit) {
    limit = 0;
    async_events.raise(Event::srq_limit_reached);
  }
  return request;
}

}  // namespace ibtwin::host::verbs
