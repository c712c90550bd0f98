#include "sim/host/verbs/qp/responder.hpp"

#include <endian.h>

#include <algorithm>

#include "sim/host/verbs/qp/queue_pair.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::host::verbs {
namespace {

using wire::Counter;
using wire::Operation;
using wire::Syndrome;

constexpr fabric::Time first_flush_interval = std::chrono::milliseconds(1);
/// Long enough that a forgotten QP costs next to nothing.
constexpr fabric::Time last_flush_interval = std::chrono::milliseconds(512);

std::string_view words_for(Operation operation) {
  if (operation == Operation::send) return "a send";
  if (operation == Operation::rdma_write) return "an RDMA write";
  return operation == Operation::read_request ? "an RDMA read" : "an atomic";
}

}  // namespace

Responder::Responder(QueuePair& qp)
    : Timer(qp.adapter().fabric().clock()),
      qp_(qp),
      queue_(qp.setup().srq != nullptr
                 ? *qp.setup().srq
                 : own_queue_.emplace(qp.context(), *qp.setup().domain, qp.setup().max_receives,
                                      qp.setup().max_receive_buffers)),
      srq_use_(qp.setup().srq != nullptr ? Use(qp.setup().srq->users) : Use()) {}

void Responder::begin() { expected_ = qp_.attributes().receive_psn; }

void Responder::flush() {
  if (receive_) fail_receive(Status::flushed);
  flush_interval_ = first_flush_interval;
  if (own_queue_) on_expiry();
}

void Responder::on_expiry() {
  for (std::uint32_t count = queue_.size(); count > 0 && (receive_ = queue_.take()); --count) {
    fail_receive(Status::flushed);
    flush_interval_ = first_flush_interval;
  }
  start(flush_interval_);
  flush_interval_ = std::min(2 * flush_interval_, last_flush_interval);
}

void Responder::reset() {
  stop();
  if (own_queue_) own_queue_->clear();
  expected_ = {};
  msn_ = 0;
  has_had_request_ = has_sent_nak_ = false;
  atomic_results_.clear();
  operation_.reset();
  receive_.reset();
}

// Sequence and answers

void Responder::receive(const fabric::Burst& request) {
  if (!std::exchange(has_had_request_, true)) note_first_request(request);
  if (qp_.service() == wire::Service::rc) return receive_reliably(request);
  receive_unreliably(request);
}

void Responder::note_first_request(const fabric::Burst& request) {
  if (qp_.service() == wire::Service::ud) return;
  if (qp_.state() == QpState::rtr) qp_.async_events().raise(Event::communication_established);
  const QueuePair* peer = qp_.adapter().stack().requester_of(request);
  if (qp_.service() != wire::Service::rc || peer == nullptr ||
      peer->attributes().send_psn == expected_) {
    return;
  }
  qp_.context().report(Finding::Kind::wrong_psn,
                       because("{} has rq_psn {:#x}, and its peer, QP {:#x} at LID {}, has sq_psn "
                               "{:#x}. They must be equal, or requests count as duplicates or as "
                               "out of sequence.",
                               qp_.title(), raw(expected_), raw(peer->number()),
                               raw(request.envelope.source), raw(peer->attributes().send_psn)));
}

void Responder::receive_reliably(const fabric::Burst& request) {
  const wire::Psn psn = request.headers.psn;
  if (is_duplicate(psn, expected_)) return answer_duplicate(request);
  if (psn != expected_) {
    // What follows a missing receive is dropped because of that.
    if (!has_sent_nak_) qp_.count(Counter::out_of_sequence);
    if (!std::exchange(has_sent_nak_, true)) {
      acknowledge(request, expected_, Syndrome::sequence_error);
    }
    return;
  }
  has_sent_nak_ = false;
  if (const Outcome rejection = execute(request)) return reject(request, *rejection);
  const Operation operation = request.headers.operation;
  const bool has_answered = operation != Operation::send && operation != Operation::rdma_write;
  // A completion that overran its queue has failed the QP, and must not look like a success.
  if (!has_answered && qp_.state() != QpState::error) {
    acknowledge(request, previous(expected_), Syndrome::ack);
  }
}

void Responder::receive_unreliably(const fabric::Burst& request) {
  // After a loss the rest of that message is dropped, and its receive serves the next (9.8.2.2).
  if (request.position.is_first || request.headers.psn != expected_) operation_.reset();
  if (!request.position.is_first && !operation_) return;
  expected_ = request.headers.psn;
  if (const Outcome rejection = execute(request)) {
    operation_.reset();
    reject(request, *rejection);
  }
}

void Responder::answer_duplicate(const fabric::Burst& request) {
  const wire::Psn psn = request.headers.psn;
  qp_.count(Counter::duplicate_request, request.packets());
  if (request.headers.operation == Operation::read_request) {
    if (const Outcome rejection = execute_read(request)) reject(request, *rejection);
  } else if (!is_atomic(request.headers.operation)) {
    // It may be that the requester has not sent the later ones again yet.
    const wire::Psn last = previous(psn + request.packets());
    acknowledge(request, is_duplicate(last, expected_) ? last : previous(expected_), Syndrome::ack);
  } else if (const auto result = std::ranges::find(atomic_results_, psn, &AtomicResult::psn);
             result != atomic_results_.end()) {
    acknowledge_atomic(request, result->original);
  }
}

void Responder::reject(const fabric::Burst& request, const Rejection& rejection) {
  const bool is_reliable = qp_.service() == wire::Service::rc;
  if (is_reliable && is_rnr_nak(rejection.nak)) {
    has_sent_nak_ = true;
    return acknowledge(request, request.headers.psn, rejection.nak);
  }

  const bool is_access = rejection.nak == Syndrome::remote_access_error;
  if (is_access) qp_.count(Counter::resp_remote_access_errors);
  const bool has_receive_failed = rejection.receive_status != Status::success;
  const auto kind = is_rnr_nak(rejection.nak) ? Finding::Kind::no_receive
                    : is_access || rejection.receive_status == Status::local_protection_error
                        ? Finding::Kind::bad_access
                        : Finding::Kind::bad_request;
  std::string text =
      fmt::format("{} {} {} from QP {:#x} at LID {}: {}.", qp_.title(),
                  is_reliable ? "refused" : "dropped", words_for(request.headers.operation),
                  raw(request.requester), raw(request.envelope.source), rejection.reason.text);
  if (has_receive_failed)
    text += fmt::format(" The receive got {}.", name(rejection.receive_status));
  if (is_reliable) text += fmt::format(" The sender gets {}.", name(status_of(rejection.nak)));
  qp_.context().report(kind, {rejection.reason.pattern, std::move(text)});

  if (has_receive_failed) fail_receive(rejection.receive_status);
  if (is_reliable) acknowledge(request, request.headers.psn, rejection.nak);
  if (has_receive_failed) return qp_.fail();
  if (is_reliable) qp_.fail(is_access ? Event::qp_access_error : Event::qp_request_error);
}

fabric::Burst Responder::response_to(const fabric::Burst& request, wire::Psn psn) const {
  fabric::Burst response = qp_.burst_to(qp_.attributes().address, qp_.attributes().peer);
  response.headers.operation = Operation::acknowledge;
  response.headers.psn = psn;
  response.headers.msn = msn_ & wire::psn_mask;
  response.requester_port = request.requester_port;
  response.requester = request.requester;
  return response;
}

void Responder::acknowledge(const fabric::Burst& request, wire::Psn psn, Syndrome syndrome) const {
  fabric::Burst response = response_to(request, psn);
  response.headers.syndrome = syndrome;
  qp_.transmit(response);
}

void Responder::acknowledge_atomic(const fabric::Burst& request, std::uint64_t original) const {
  fabric::Burst response = response_to(request, request.headers.psn);
  response.headers.operation = Operation::atomic_acknowledge;
  response.headers.original = original;
  qp_.transmit(response);
}

// Executing

Responder::Outcome Responder::execute(const fabric::Burst& request) {
  if (Outcome rejection = check_form(request)) return rejection;
  if (request.position.is_first) received_ = 0;
  switch (request.headers.operation) {
    case Operation::send: return execute_send(request);
    case Operation::rdma_write: return execute_write(request);
    case Operation::read_request: return execute_read(request);
    default: return execute_atomic(request);
  }
}

Responder::Outcome Responder::check_form(const fabric::Burst& request) const {
  if (request.position.is_first ? operation_.has_value()
                                : operation_ != request.headers.operation) {
    return Rejection{Syndrome::invalid_request,
                     because("its first packet does not follow from the one before")};
  }
  if (qp_.service() == wire::Service::ud) return std::nullopt;
  const std::uint32_t mtu = bytes_in(qp_.attributes().path_mtu);
  const bool has_full_packets = request.packets() > 1 || !request.position.is_last;
  if (has_full_packets ? request.mtu == mtu : request.payload.size() <= mtu) return std::nullopt;
  return Rejection{
      Syndrome::invalid_request,
      because("the sender's path_mtu is {} bytes, and the receiver's is {}", request.mtu, mtu)};
}

Responder::Outcome Responder::check_right(std::uint32_t right) const {
  if ((qp_.attributes().access & right) == 0) {
    return Rejection{Syndrome::invalid_request,
                     because("the QP's qp_access_flags lack {}", access_names(right))};
  }
  if (right != access::remote_write && qp_.attributes().max_peer_reads == 0) {
    return Rejection{Syndrome::invalid_request, because("the QP's max_dest_rd_atomic is 0")};
  }
  return std::nullopt;
}

Responder::Outcome Responder::claim_receive() {
  if (!receive_) receive_ = queue_.take();
  if (receive_) return std::nullopt;
  qp_.count(Counter::out_of_buffer);
  return Rejection{wire::rnr_nak(qp_.attributes().min_rnr_timer), because("no receive was posted")};
}

Responder::Outcome Responder::execute_send(const fabric::Burst& request) {
  if (Outcome rejection = claim_receive()) return rejection;
  // A datagram's receive keeps room for a GRH, whether or not one comes.
  if (qp_.service() == wire::Service::ud) received_ = wire::grh::Header::size;
  if (Outcome rejection = fill_receive(received_, request.payload)) return rejection;
  if (qp_.service() == wire::Service::ud && request.envelope.global) {
    const wire::grh::Header header = global_header(*request.envelope.global, request.words());
    if (Outcome rejection = fill_receive(0, header.bytes)) return rejection;
  }
  if (request.position.is_last && request.headers.trailer == wire::Trailer::invalidate) {
    if (Failure failure =
            qp_.adapter().keys().invalidate(qp_.accessor(), request.headers.trailer_value)) {
      return Rejection{Syndrome::remote_access_error, std::move(*failure)};
    }
  }
  count_as_executed(request);
  if (request.position.is_last) complete_receive(request);
  return std::nullopt;
}

Responder::Outcome Responder::fill_receive(std::uint64_t offset, Bytes data) {
  if (!receive_->is_intact) {
    return Rejection{Syndrome::remote_operational_error,
                     because("the entry in the receive queue has been overwritten"),
                     Status::local_qp_operation_error};
  }
  if (offset + data.size() > receive_->length) {
    return Rejection{Syndrome::invalid_request,
                     because("it needs at least {} bytes{}, and the receive with wr_id {} has {}",
                             offset + data.size(),
                             qp_.service() == wire::Service::ud ? ", with 40 for a GRH" : "",
                             receive_->id, receive_->length),
                     Status::local_length_error};
  }
  const Accessor who{.domain = &queue_.domain(), .qp = qp_.number()};
  Failure failure = qp_.adapter().keys().scatter(who, receive_->buffers, offset, data);
  if (!failure) return std::nullopt;
  return Rejection{Syndrome::remote_operational_error, std::move(*failure),
                   Status::local_protection_error};
}

Responder::Outcome Responder::execute_write(const fabric::Burst& request) {
  const wire::TransportHeaders& headers = request.headers;
  if (Outcome rejection = check_right(access::remote_write)) return rejection;
  const bool needs_receive = headers.has_trailer(request.position);
  if (Outcome rejection = needs_receive ? claim_receive() : std::nullopt) return rejection;
  if (request.position.is_first) target_ = {headers.r_key, headers.address, headers.dma_length};
  if (request.payload.size() > target_.length - received_) {
    return Rejection{Syndrome::invalid_request, because("it is longer than its first packet said")};
  }
  const RemoteRange rest{target_.r_key, target_.address + received_, target_.length - received_};
  if (Failure failure =
          qp_.adapter().keys().write(qp_.accessor(), rest, access::remote_write, request.payload)) {
    return Rejection{Syndrome::remote_access_error, std::move(*failure)};
  }
  count_as_executed(request);
  if (request.position.is_last) qp_.count(Counter::rx_write_requests);
  if (needs_receive) complete_receive(request);
  return std::nullopt;
}

// A repeated read is executed again, since it changes nothing (9.7.4.1.2).
Responder::Outcome Responder::execute_read(const fabric::Burst& request) {
  const wire::TransportHeaders& headers = request.headers;
  if (Outcome rejection = check_right(access::remote_read)) return rejection;
  const WritableBytes data = qp_.adapter().stack().payload_buffer(headers.dma_length);
  if (Failure failure = qp_.adapter().keys().read(
          qp_.accessor(), {headers.r_key, headers.address, headers.dma_length}, access::remote_read,
          data)) {
    return Rejection{Syndrome::remote_access_error, std::move(*failure)};
  }
  const bool is_new = headers.psn == expected_;
  if (is_new) {
    ++msn_;
    qp_.count(Counter::rx_read_requests);
  }
  fabric::Burst response = response_to(request, headers.psn);
  response.headers.operation = Operation::read_response;
  response.payload = data;
  if (is_new) expected_ = expected_ + response.packets();
  qp_.transmit(response);
  return std::nullopt;
}

Responder::Outcome Responder::execute_atomic(const fabric::Burst& request) {
  const wire::TransportHeaders& headers = request.headers;
  if (Outcome rejection = check_right(access::remote_atomic)) return rejection;
  if (headers.address % wire::atomic_size != 0) {
    return Rejection{Syndrome::invalid_request,
                     because("its address, {:#x}, is no multiple of 8", headers.address)};
  }
  MemoryKeys& keys = qp_.adapter().keys();
  const RemoteRange range{headers.r_key, headers.address, wire::atomic_size};
  std::uint64_t original = 0;
  Failure failure = keys.read(qp_.accessor(), range, access::remote_atomic,
                              {reinterpret_cast<std::uint8_t*>(&original), sizeof original});
  const bool adds = headers.operation == Operation::fetch_add;
  const std::uint64_t result = adds ? original + headers.swap_or_add : headers.swap_or_add;
  if (!failure && result != original && (adds || original == headers.compare)) {
    failure = keys.write(qp_.accessor(), range, access::remote_atomic, bytes_of(result));
  }
  if (failure) return Rejection{Syndrome::remote_access_error, std::move(*failure)};

  if (atomic_results_.size() == info(Limit::rd_atom).value) atomic_results_.pop_back();
  atomic_results_.insert(atomic_results_.begin(), {.psn = headers.psn, .original = original});
  count_as_executed(request);
  qp_.count(Counter::rx_atomic_requests);
  acknowledge_atomic(request, original);
  return std::nullopt;
}

void Responder::count_as_executed(const fabric::Burst& request) {
  expected_ = expected_ + request.packets();
  received_ += request.payload.size();
  operation_ = request.headers.operation;
  if (!request.position.is_last) return;
  operation_.reset();
  ++msn_;
}

void Responder::complete_receive(const fabric::Burst& request) {
  const wire::TransportHeaders& headers = request.headers;
  const fabric::Envelope& envelope = request.envelope;
  const bool is_datagram = qp_.service() == wire::Service::ud;
  ib_uverbs_wc completion{
      .wr_id = receive_->id,
      .opcode =
          headers.operation == Operation::send ? completed_receive : completed_write_with_immediate,
      .byte_len = static_cast<std::uint32_t>(received_),
      .src_qp = raw(is_datagram ? envelope.source_qp : qp_.attributes().peer),
      .wc_flags = is_datagram && envelope.global ? completion_flag::grh : 0,
      .pkey_index = qp_.attributes().p_key_index,
      .slid = raw(envelope.source),
      .sl = envelope.sl,
      .dlid_path_bits = static_cast<std::uint8_t>(raw(envelope.destination) &
                                                  qp_.adapter().fabric()[qp_.port()].path_mask())};
  if (headers.trailer == wire::Trailer::immediate) {
    completion.ex.imm_data = htobe32(headers.trailer_value);
    completion.wc_flags |= completion_flag::with_immediate;
  } else if (headers.trailer == wire::Trailer::invalidate) {
    completion.ex.invalidate_rkey = headers.trailer_value;
    completion.wc_flags |= completion_flag::with_invalidate;
  }
  receive_.reset();
  qp_.complete(*qp_.setup().receive_cq, completion, headers.is_solicited);
}

void Responder::fail_receive(Status status) {
  qp_.count(Counter::resp_cqe_error);
  if (status == Status::flushed) qp_.count(Counter::resp_cqe_flush_error);
  if (status == Status::local_length_error) qp_.count(Counter::resp_local_length_error);
  const ib_uverbs_wc completion{
      .wr_id = receive_->id, .status = raw(status), .opcode = completed_receive};
  receive_.reset();
  qp_.complete(*qp_.setup().receive_cq, completion);
}

}  // namespace ibtwin::host::verbs
