// The receive queue of one QP, or a shared one.
#pragma once

#include <memory>
#include <optional>

#include "sim/host/verbs/context.hpp"
#include "sim/host/verbs/queues/ring.hpp"
#include "sim/host/verbs/queues/work_request.hpp"

namespace ibtwin::host::verbs {

/// Nothing tells of a new entry: whoever needs one looks.
class ReceiveQueue {
 public:
  /// Throws Refusal.
  ReceiveQueue(Context& context, ProtectionDomain& domain, std::uint32_t entries,
               std::uint32_t max_buffers);
  virtual ~ReceiveQueue() = default;

  [[nodiscard]] const Ring& ring() const { return *ring_; }
  [[nodiscard]] const ProtectionDomain& domain() const { return domain_; }
  [[nodiscard]] std::uint32_t max_buffers() const { return max_buffers_; }
  [[nodiscard]] std::uint32_t size() const { return ring_->distance(consumer_, ring_->producer()); }

  virtual std::optional<ReceiveRequest> take();
  void clear() { ring_->set_consumer(consumer_ = ring_->producer()); }
  /// Moves the entries into a new ring. Throws Refusal.
  void resize(std::uint32_t entries);

 private:
  [[nodiscard]] std::unique_ptr<Ring> make_ring(std::uint32_t entries) const;

  Context& context_;
  const ProtectionDomain& domain_;
  Use domain_use_;
  std::uint32_t max_buffers_;
  std::unique_ptr<Ring> ring_;
  std::uint32_t consumer_ = 0;
};

class SharedReceiveQueue final : public ReceiveQueue {
 public:
  SharedReceiveQueue(Context& context, ProtectionDomain& domain, std::uint64_t user_handle,
                     std::uint32_t entries, std::uint32_t max_buffers);

  std::optional<ReceiveRequest> take() override;

  /// An event comes when fewer entries than this are left, and it is then 0 again.
  std::uint32_t limit = 0;
  /// The QPs that receive from it.
  std::uint32_t users = 0;
  AsyncEvents async_events;

 private:
  Use charge_;
};

}  // namespace ibtwin::host::verbs
