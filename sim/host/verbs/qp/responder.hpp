// The half of a QP that executes its peer's requests, each once and in order (IBA vol. 1, 9.7.4).
#pragma once

#include <optional>
#include <vector>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/packets/burst.hpp"
#include "sim/host/verbs/queues/receive_queue.hpp"

namespace ibtwin::host::verbs {

class QueuePair;

/// Its timer looks for receives that are posted in the error state, of which nothing tells.
class Responder final : private fabric::Timer {
 public:
  explicit Responder(QueuePair& qp);

  /// Its own, or the shared one.
  [[nodiscard]] ReceiveQueue& queue() const { return queue_; }
  [[nodiscard]] wire::Psn expected_psn() const { return expected_; }

  // These follow the QP's changes of state.
  void begin();
  void flush();
  void reset();

  void receive(const fabric::Burst& request);

 private:
  /// Why a request was not executed.
  struct Rejection {
    wire::Syndrome nak{};
    Reason reason;
    /// For the receive that it was to fill, if that is to blame.
    Status receive_status = Status::success;
  };
  using Outcome = std::optional<Rejection>;

  struct AtomicResult {
    wire::Psn psn{};
    std::uint64_t original = 0;
  };

  void receive_reliably(const fabric::Burst& request);
  void receive_unreliably(const fabric::Burst& request);
  void note_first_request(const fabric::Burst& request);
  void answer_duplicate(const fabric::Burst& request);
  void reject(const fabric::Burst& request, const Rejection& rejection);
  [[nodiscard]] fabric::Burst response_to(const fabric::Burst& request, wire::Psn psn) const;
  void acknowledge(const fabric::Burst& request, wire::Psn psn, wire::Syndrome syndrome) const;
  void acknowledge_atomic(const fabric::Burst& request, std::uint64_t original) const;

  Outcome execute(const fabric::Burst& request);
  [[nodiscard]] Outcome check_form(const fabric::Burst& request) const;
  [[nodiscard]] Outcome check_right(std::uint32_t right) const;
  Outcome claim_receive();
  Outcome execute_send(const fabric::Burst& request);
  Outcome execute_write(const fabric::Burst& request);
  Outcome execute_read(const fabric::Burst& request);
  Outcome execute_atomic(const fabric::Burst& request);
  Outcome fill_receive(std::uint64_t offset, Bytes data);
  void complete_receive(const fabric::Burst& request);
  void fail_receive(Status status);
  void count_as_executed(const fabric::Burst& request);

  void on_expiry() override;

  QueuePair& qp_;
  std::optional<ReceiveQueue> own_queue_;
  ReceiveQueue& queue_;
  Use srq_use_;

  wire::Psn expected_{};
  /// How many messages it has executed.
  std::uint32_t msn_ = 0;
  bool has_had_request_ = false;
  /// After a NAK, later requests are ignored until the expected one comes.
  bool has_sent_nak_ = false;
  /// The latest, since a repeated atomic must get its first result.
  std::vector<AtomicResult> atomic_results_;

  // The message that has begun and not ended.
  std::optional<wire::Operation> operation_;
  std::uint64_t received_ = 0;
  RemoteRange target_;
  std::optional<ReceiveRequest> receive_;

  fabric::Time flush_interval_{};
};

}  // namespace ibtwin::host::verbs
