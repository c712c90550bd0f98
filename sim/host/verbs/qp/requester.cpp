#include "sim/host/verbs/qp/requester.hpp"

#include <algorithm>

#include "sim/host/verbs/qp/queue_pair.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::host::verbs {
namespace {

using wire::Counter;

/// Bounds what is sent into a dead link, and what a delaying fault must hold.
constexpr std::uint32_t max_unacknowledged_packets = 4096;
/// A burst of any size costs about as much as copying this many bytes.
constexpr std::int64_t cost_of_burst = 4096;
constexpr unsigned rnr_retry_for_ever = 7;

fabric::Time ack_timeout(const QpAttributes& attributes) {
  return fabric::Time(std::int64_t{4096} << attributes.timeout);
}

void count_failed_send(const QueuePair& qp, Status status) {
  qp.count(Counter::req_cqe_error);
  if (status == Status::flushed) qp.count(Counter::req_cqe_flush_error);
  if (status == Status::remote_access_error) qp.count(Counter::req_remote_access_errors);
  if (status == Status::remote_invalid_request) qp.count(Counter::req_remote_invalid_request);
}

std::string peer_of(const QueuePair& qp) {
  return fmt::format("QP {:#x} at LID {}", raw(qp.attributes().peer),
                     raw(qp.attributes().address.destination));
}

}  // namespace

Requester::Requester(QueuePair& qp)
    : Timer(qp.adapter().fabric().clock()),
      qp_(qp),
      queue_(qp.context().shared_memory(), qp.setup().max_sends,
             std::max<std::size_t>(qp.setup().max_inline,
                                   qp.setup().max_send_buffers * sizeof(Buffer))) {}

void Requester::begin() {
  oldest_ = next_ = unsent_ = unassigned_ = qp_.attributes().send_psn;
  advance(0);
}

void Requester::drain() {
  is_draining_ = true;
  finish_messages();
}

void Requester::resume() {
  is_draining_ = false;
  qp_.adapter().stack().request_turn(qp_);
}

void Requester::flush() {
  stop();
  is_pausing_ = is_draining_ = false;
  oldest_ = next_ = unsent_ = unassigned_;
  while (outstanding() > 0) {
    if (messages_.empty()) {
      messages_.resize(1);
      queue_.take(messages_.front().request);
    }
    finish_oldest(Status::flushed);
  }
}

void Requester::reset() {
  messages_.clear();
  sending_ = 0;
  queue_.clear();
  flush();
}

void Requester::ring_doorbell() {
  queue_.accept_new_entries();
  if (qp_.state() >= QpState::sqe) return flush();
  qp_.adapter().stack().request_turn(qp_);
}

// Sending

bool Requester::take_turn(std::int64_t& budget) {
  Message* message = next_to_send();
  for (; message != nullptr && budget > 0; message = next_to_send()) {
    budget -= cost_of_burst + send(*message);
  }
  start_ack_timer();
  return message != nullptr;
}

Message* Requester::next_to_send() {
  if (is_pausing_ || next_ - oldest_ >= max_unacknowledged_packets) return nullptr;
  if (sending_ == messages_.size()) {
    if (qp_.state() != QpState::rts || queue_.waiting() == 0) return nullptr;
    if (messages_.full()) messages_.set_capacity(2 * messages_.size() + 1);
    messages_.push_back();
    Message& fresh = messages_.back();
    queue_.take(fresh.request);
    fresh.prepare(qp_, unassigned_);
    unassigned_ = fresh.end_psn();
  }
  Message& message = messages_[sending_];
  return must_wait(message) ? nullptr : &message;
}

bool Requester::must_wait(const Message& message) const {
  if (sending_ == 0) return false;
  if (message.error || message.is_local()) return true;
  if (!message.fetches() && !message.has(send_flag::fence)) return false;
  const auto earlier = messages_.begin() + static_cast<std::ptrdiff_t>(sending_);
  const auto fetching = std::count_if(messages_.begin(), earlier, std::mem_fn(&Message::fetches));
  // mlx5 takes a limit of 0 for 1.
  return fetching > 0 && (message.has(send_flag::fence) || fetching >= qp_.attributes().max_reads);
}

/// Gives the number of bytes that it has moved.
std::int64_t Requester::send(Message& message) {
  std::optional<fabric::Burst> burst =
      message.error || message.is_local() ? std::nullopt : message.burst_from(qp_, next_);
  if (!burst) {
    finish_messages();
    return 0;
  }
  const std::uint32_t packets = psns_of(*burst);
  next_ = next_ + packets;
  if (next_ - oldest_ > unsent_ - oldest_) unsent_ = next_;
  if (next_ == message.end_psn()) ++sending_;
  const std::int64_t bytes =
      message.fetches() ? burst->headers.dma_length : std::ssize(burst->payload);

  // The message may be gone after this.
  qp_.transmit(*burst);
  if (qp_.service() != wire::Service::rc) acknowledge_before(unsent_);
  return bytes;
}

// Responses

bool Requester::receive(const fabric::Burst& response) {
  const wire::TransportHeaders& headers = response.headers;
  if (headers.psn - oldest_ >= unsent_ - oldest_) return false;

  // Any response also acknowledges all that was sent before.
  const bool is_plain = headers.operation == wire::Operation::acknowledge;
  const bool is_ack = is_plain && headers.syndrome == wire::Syndrome::ack;
  if (!acknowledge_before(is_ack ? headers.psn + 1 : headers.psn)) {
    retry_at_once(Counter::implied_nak_seq_err);
  } else if (!is_plain) {
    take_data(response);
  } else if (!is_ack) {
    take_nak(headers.syndrome);
  }

  // In its own turn the requester sees to both when it has finished.
  if (qp_.awaits_turn) return true;
  start_ack_timer();
  if (!is_pausing_ && (sending_ < messages_.size() || queue_.waiting() > 0)) {
    qp_.adapter().stack().request_turn(qp_);
  }
  return true;
}

/// False if it stopped short: at a read or atomic whose response must be lost, or after an error.
bool Requester::acknowledge_before(wire::Psn end) {
  while (oldest_ != end && !messages_.empty() && !messages_.front().fetches()) {
    advance(std::min(end - oldest_, messages_.front().end_psn() - oldest_));
  }
  return oldest_ == end;
}

void Requester::advance(std::uint32_t packets) {
  if (next_ - oldest_ < packets) next_ = oldest_ + packets;
  oldest_ = oldest_ + packets;
  stop();
  retries_ = rnr_retries_ = 0;
  rnr_waited_ = {};
  has_retried_at_once_ = is_pausing_ = false;
  last_drop_.reset();
  finish_messages();
}

void Requester::take_data(const fabric::Burst& response) {
  if (messages_.empty()) return;
  Message& message = messages_.front();
  const std::uint32_t mtu = bytes_in(qp_.attributes().path_mtu);
  const std::uint64_t offset = std::uint64_t{oldest_ - message.first_psn} * mtu;
  const std::uint64_t most = fabric::Burst::max_payload;
  const std::uint64_t size = std::min(message.request.length - offset, most - offset % most);
  const bool is_atomic = response.headers.operation == wire::Operation::atomic_acknowledge;
  const bool fits = is_atomic ? message.is_atomic()
                              : message.opcode() == Opcode::rdma_read &&
                                    response.payload.size() == size &&
                                    response.packets() == fabric::Burst::packets_for(size, mtu);
  if (!fits) {
    return give_up(Status::bad_response, Finding::Kind::bad_request,
                   because("the response does not fit it. Both ends need the same path_mtu"));
  }
  const Bytes data = is_atomic ? bytes_of(response.headers.original) : response.payload;
  if (const Failure failure =
          qp_.adapter().keys().scatter(qp_.accessor(), message.request.buffers, offset, data)) {
    return give_up(Status::local_protection_error, Finding::Kind::bad_access, *failure);
  }
  advance(response.packets());
}

void Requester::take_nak(wire::Syndrome syndrome) {
  if (messages_.empty()) return;
  if (is_rnr_nak(syndrome)) return pause_for_receiver(syndrome);
  if (syndrome == wire::Syndrome::sequence_error) return retry_at_once(Counter::packet_seq_err);
  // The responder has made a finding that gives the cause.
  finish_oldest(status_of(syndrome));
  qp_.fail();
}

// Completing

void Requester::finish_messages() {
  while (!messages_.empty()) {
    Message& message = messages_.front();
    if (!message.error && message.is_local()) {
      const SendEntry& entry = message.request.entry;
      MemoryKeys& keys = qp_.adapter().keys();
      if (Failure failure = entry.opcode == Opcode::bind_window
                                ? keys.bind(qp_.accessor(), entry.binding)
                                : keys.invalidate(qp_.accessor(), entry.trailer)) {
        message.error = {Status::window_bind_error, std::move(*failure)};
      }
    }
    if (const std::optional<Message::Error> error = std::move(message.error)) {
      const bool is_access = error->status == Status::local_protection_error ||
                             error->status == Status::window_bind_error;
      return give_up(error->status,
                     is_access ? Finding::Kind::bad_access : Finding::Kind::bad_work_request,
                     error->reason);
    }
    if (oldest_ != message.end_psn()) return;
    finish_oldest(Status::success);
  }
  if (std::exchange(is_draining_, false) && qp_.attributes().notifies_drained) {
    qp_.async_events().raise(Event::send_queue_drained);
  }
}

void Requester::finish_oldest(Status status) {
  const Message& message = messages_.front();
  const bool has_completion =
      status != Status::success || qp_.setup().signals_all || message.has(send_flag::signaled);
  const ib_uverbs_wc completion = message.completion(status);
  messages_.pop_front();
  if (sending_ > 0) --sending_;
  queue_.finish(has_completion);
  if (status != Status::success) count_failed_send(qp_, status);
  if (has_completion) {
    qp_.complete(*qp_.setup().send_cq, completion);
  } else if (queue_.is_stuck()) {
    qp_.context().report(
        Finding::Kind::send_queue_stuck,
        because("All {} entries in the send queue of {} are unsignalled, so ibv_post_send gives "
                "ENOMEM from now on. Only a completion frees entries: set IBV_SEND_SIGNALED on "
                "some.",
                queue_.ring().capacity(), qp_.title()));
  }
}

void Requester::give_up(Status status, Finding::Kind kind, const Reason& reason) {
  const Message& message = messages_.front();
  qp_.context().report(
      kind,
      {reason.pattern,
       fmt::format("The {} with wr_id {} on {} failed with {} ({}): {}.", name(message.opcode()),
                   message.request.entry.id, qp_.title(), name(status), raw(status), reason.text)},
      status == Status::retry_exceeded ? last_drop_ : std::nullopt);
  finish_oldest(status);
  qp_.fail_sending();
}

// Trying again

void Requester::start_ack_timer() {
  if (oldest_ == unsent_ || running() || qp_.attributes().timeout == 0) return;
  start(ack_timeout(qp_.attributes()));
}

void Requester::on_expiry() {
  has_retried_at_once_ = false;
  if (!std::exchange(is_pausing_, false)) retry(Counter::local_ack_timeout_err);
  qp_.adapter().stack().request_turn(qp_);
}

void Requester::retry_at_once(Counter cause) {
  if (!messages_.empty() && !is_pausing_ && !std::exchange(has_retried_at_once_, true))
    retry(cause);
}

void Requester::retry(Counter cause) {
  qp_.count(cause);
  const QpAttributes& attributes = qp_.attributes();
  if (retries_++ < attributes.retry_count) return rewind();
  const std::chrono::duration<double, std::milli> wait = ack_timeout(attributes);
  give_up(Status::retry_exceeded, Finding::Kind::no_answer,
          because("{} acknowledged none of {} tries, {:.4g} ms apart", peer_of(qp_), retries_,
                  wait.count()));
}

void Requester::pause_for_receiver(wire::Syndrome nak) {
  using namespace std::chrono_literals;
  if (is_pausing_) return;
  const unsigned allowed = qp_.attributes().rnr_retry;
  if (allowed != rnr_retry_for_ever && rnr_retries_++ >= allowed) {
    return give_up(Status::rnr_retry_exceeded, Finding::Kind::no_receive,
                   because("{} had no receive posted, and rnr_retry is {}. Post receives before "
                           "the peer may send",
                           peer_of(qp_), allowed));
  }
  qp_.count(Counter::rnr_nak_retry_err);
  const fabric::Time before = std::exchange(rnr_waited_, rnr_waited_ + rnr_wait(nak));
  if (allowed == rnr_retry_for_ever && before < 1s && rnr_waited_ >= 1s) {
    qp_.context().report(Finding::Kind::no_receive,
                         because("{} has waited a second for {} to post a receive, and with "
                                 "rnr_retry 7 it waits for ever.",
                                 qp_.title(), peer_of(qp_)));
  }
  retries_ = 0;
  rewind();
  is_pausing_ = true;
  start(rnr_wait(nak));
}

void Requester::rewind() {
  stop();
  next_ = oldest_;
  sending_ = 0;
}

void Requester::note_drop(const fabric::Burst& burst, Drop drop) {
  drop.is_response = is_response(burst.headers.operation);
  const bool is_injected = drop.loss == fabric::Loss::fault;
  if (qp_.service() != wire::Service::rc) {
    if (is_injected) return;
    qp_.context().report(
        Finding::Kind::message_lost,
        because("A message from {} to QP {:#x} at LID {} was lost, though its "
                "send succeeded.",
                qp_.title(), raw(burst.envelope.destination_qp), raw(burst.envelope.destination)),
        std::move(drop));
  } else if (qp_.attributes().timeout == 0) {
    qp_.context().report(Finding::Kind::no_answer,
                         because("{} gets no acknowledgement from {}, and with a timeout of 0 it "
                                 "waits for ever.",
                                 qp_.title(), peer_of(qp_)),
                         std::move(drop));
  } else if (!last_drop_ || drop.loss != fabric::Loss::no_route) {
    // A route that the SM has taken away says less than the loss that made it do so.
    last_drop_ = std::move(drop);
  }
}

}  // namespace ibtwin::host::verbs
