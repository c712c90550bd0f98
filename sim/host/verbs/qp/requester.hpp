// The half of a QP that sends requests, repeats them, and completes them (IBA vol. 1, 9.7).
#pragma once

#include <boost/circular_buffer.hpp>

#include "sim/fabric/clock.hpp"
#include "sim/host/verbs/qp/message.hpp"
#include "sim/host/verbs/queues/send_queue.hpp"
#include "sim/wire/counters.hpp"

namespace ibtwin::host::verbs {

/// Its one timer waits for an acknowledgement, or for the end of an RNR pause.
class Requester final : private fabric::Timer {
 public:
  explicit Requester(QueuePair& qp);

  [[nodiscard]] SendQueue& queue() { return queue_; }
  [[nodiscard]] wire::Psn next_psn() const { return unassigned_; }
  /// The work requests that have been posted, and have not finished.
  [[nodiscard]] std::size_t outstanding() const { return messages_.size() + queue_.waiting(); }
  [[nodiscard]] bool is_draining() const { return is_draining_; }

  // These follow the QP's changes of state.
  void begin();
  void drain();
  void resume();
  void flush();
  void reset();

  void ring_doorbell();
  /// Sends until it must wait, or has used up the budget of bytes. True in the second case.
  bool take_turn(std::int64_t& budget);
  /// False for a response to nothing that is outstanding.
  bool receive(const fabric::Burst& response);
  /// Only for findings: no real requester learns of this.
  void note_drop(const fabric::Burst& burst, Drop drop);

 private:
  Message* next_to_send();
  [[nodiscard]] bool must_wait(const Message& message) const;
  std::int64_t send(Message& message);

  bool acknowledge_before(wire::Psn end);
  void advance(std::uint32_t packets);
  void take_data(const fabric::Burst& response);
  void take_nak(wire::Syndrome syndrome);
  void finish_messages();
  void finish_oldest(Status status);
  void give_up(Status status, Finding::Kind kind, const Reason& reason);

  void on_expiry() override;
  void start_ack_timer();
  void retry_at_once(wire::Counter cause);
  void retry(wire::Counter cause);
  void pause_for_receiver(wire::Syndrome nak);
  void rewind();

  QueuePair& qp_;
  SendQueue queue_;
  /// Those that have been taken from the queue and have not finished, oldest first.
  boost::circular_buffer<Message> messages_;
  /// The index of the first that has not been sent in full since the last rewind.
  std::size_t sending_ = 0;

  // In this order: oldest_ <= next_ <= unsent_ <= unassigned_.
  /// The oldest PSN that has not been acknowledged.
  wire::Psn oldest_{};
  wire::Psn next_{};
  /// The first that has never been sent.
  wire::Psn unsent_{};
  /// The first that no message has.
  wire::Psn unassigned_{};

  // These start afresh whenever something is acknowledged.
  unsigned retries_ = 0;
  unsigned rnr_retries_ = 0;
  fabric::Time rnr_waited_{};
  /// One loss brings many signs of it, and only the first may count as a retry.
  bool has_retried_at_once_ = false;
  std::optional<Drop> last_drop_;

  bool is_pausing_ = false;
  bool is_draining_ = false;
};

}  // namespace ibtwin::host::verbs
