// A queue pair: its state, and what its requester and its responder share (IBA vol. 1, 10.3).
#pragma once

#include "sim/fabric/packets/burst.hpp"
#include "sim/host/verbs/qp/attributes.hpp"
#include "sim/host/verbs/qp/requester.hpp"
#include "sim/host/verbs/qp/responder.hpp"
#include "sim/host/verbs/queues/completion_queue.hpp"

namespace ibtwin::host::verbs {

/// What ibv_create_qp is given, once it has been checked.
struct QpSetup {
  wire::Service service{};
  std::uint32_t handle = 0;
  std::uint64_t user_handle = 0;
  ProtectionDomain* domain = nullptr;
  CompletionQueue* send_cq = nullptr;
  CompletionQueue* receive_cq = nullptr;
  /// Null if it has a receive queue of its own.
  SharedReceiveQueue* srq = nullptr;
  std::uint32_t max_sends = 0;
  std::uint32_t max_receives = 0;
  std::uint32_t max_send_buffers = 0;
  std::uint32_t max_receive_buffers = 0;
  std::uint32_t max_inline = 0;
  bool signals_all = false;
  /// It gets no copy of what it sends to a multicast group.
  bool blocks_own_multicast = false;
};

class QueuePair {
 public:
  /// Throws Refusal.
  QueuePair(Context& context, const QpSetup& setup);
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;
  ~QueuePair();

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Adapter& adapter() const { return context_.adapter(); }
  [[nodiscard]] const QpSetup& setup() const { return setup_; }
  [[nodiscard]] wire::Service service() const { return setup_.service; }
  [[nodiscard]] QpNumber number() const { return number_; }
  [[nodiscard]] const QpAttributes& attributes() const { return attributes_; }
  [[nodiscard]] QpState state() const { return attributes_.state; }
  [[nodiscard]] Accessor accessor() const { return {.domain = setup_.domain, .qp = number_}; }
  /// These two need a QP that has been in INIT.
  [[nodiscard]] fabric::PortId port() const { return adapter().node().port(attributes_.port); }
  [[nodiscard]] PKey p_key() const;
  /// Such as "RC QP 0x101".
  [[nodiscard]] std::string title() const;

  Requester& requester() { return requester_; }
  Responder& responder() { return responder_; }
  AsyncEvents& async_events() { return async_events_; }

  /// Throws Refusal.
  void modify(const ib_uverbs_modify_qp& request);
  /// Whether ibv_post_send succeeds.
  [[nodiscard]] bool takes_sends() const { return state() >= QpState::rts; }
  void show_doorbell();

  /// A burst from this QP, with its envelope filled in.
  [[nodiscard]] fabric::Burst burst_to(const AddressVector& address, QpNumber destination) const;
  /// The peer may answer before this returns.
  void transmit(fabric::Burst& burst) const;
  void receive(fabric::PortId at, const fabric::Burst& burst);

  /// For the files in hw_counters.
  void count(wire::Counter counter, std::uint32_t amount = 1) const;
  /// False if the queue has overrun, which has put the QP into the error state.
  bool complete(CompletionQueue& queue, ib_uverbs_wc completion, bool is_solicited = false);
  /// Enters the error state, which flushes both queues.
  void fail(std::optional<Event> event = std::nullopt);
  /// After a failed send. Only RC gives up receiving too.
  void fail_sending();

  /// For the Stack: whether it is in the queue of those that want to send.
  bool awaits_turn = false;

 private:
  [[nodiscard]] Failure check_addressing(fabric::PortId at, const fabric::Burst& burst) const;

  Context& context_;
  const QpSetup setup_;
  Use charge_;
  Use domain_use_;
  Use send_cq_use_;
  Use receive_cq_use_;
  QpAttributes attributes_;
  AsyncEvents async_events_;
  Requester requester_{*this};
  Responder responder_{*this};
  /// Last, so that the adapter learns of the QP only when nothing can fail any more.
  const QpNumber number_;
};

}  // namespace ibtwin::host::verbs
