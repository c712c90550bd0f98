#include "sim/host/mad/rmpp.hpp"

#include "sim/host/mad/agent.hpp"

namespace ibtwin::host {
namespace {

namespace rmpp = wire::rmpp;
using fabric::Arrival;
using rmpp::Status;
using rmpp::Type;

/// The packet's headers, turned round.
wire::Mad control_packet(const wire::Mad& cause, Type type) {
  wire::Mad mad = rmpp::headers_of(cause);
  mad.set(wire::mad::response_bit, !cause.get(wire::mad::response_bit));
  mad.set(rmpp::version, 1);
  mad.set(rmpp::type, type);
  mad.set(rmpp::flags, 0);
  mad.set(rmpp::active, true);
  mad.set(rmpp::segment, 0);
  mad.set(rmpp::new_window, 0);
  return mad;
}

}  // namespace

void Rmpp::receive(const Arrival& arrival) {
  const Status fault = check_and_take(arrival);
  if (fault == Status::ok) return;
  refuse(arrival, fabric::Loss::rmpp_invalid);
  send_abort(arrival, fault);
}

void Rmpp::refuse(const Arrival& arrival, fabric::Loss reason) const {
  agent_.port().fabric().refuse(arrival, reason);
}

Status Rmpp::check_and_take(const Arrival& arrival) {
  const wire::Mad& mad = arrival.packet.mad;
  const Type type = mad.get(rmpp::type);
  const Status status = mad.get(rmpp::status);
  Status fault = Status::bad_type;
  if (mad.get(rmpp::version) != 1) {
    fault = Status::bad_version;
  } else if (type == Type::data) {
    return take_data(arrival);
  } else if (type == Type::ack) {
    fault = take_ack(arrival);
    if (fault == Status::ok) return fault;
  } else if (type == Type::stop) {
    fault = status == Status::resources_exhausted ? Status::ok : Status::bad_status;
  } else if (type == Type::abort) {
    const bool is_known = status >= Status::too_long && status <= Status::unspecified;
    fault = is_known ? Status::ok : Status::bad_status;
  }
  end_transfer(arrival);
  return fault;
}

Status Rmpp::take_data(const Arrival& arrival) {
  const wire::Mad& mad = arrival.packet.mad;
  if (wire::is_response(mad) && agent_.find_send(arrival) == nullptr) {
    refuse(arrival, fabric::Loss::no_request);
    return Status::ok;
  }
  if (mad.get(rmpp::status) != Status::ok) return Status::bad_status;
  const bool is_first = mad.get(rmpp::first);
  if (is_first != (mad.get(rmpp::segment) == 1)) return Status::bad_segment;

  const TransferId id = transfer_of(arrival.packet);
  auto found = reassemblies_.find(id);
  if (found == reassemblies_.end()) {
    if (!is_first) {
      refuse(arrival, fabric::Loss::rmpp_stray);
      return Status::ok;
    }
    found = reassemblies_.try_emplace(id, *this, arrival).first;
  }
  if (!found->second.is_new(mad)) refuse(arrival, fabric::Loss::rmpp_stray);
  found->second.take(mad);
  return Status::ok;
}

Status Rmpp::take_ack(const Arrival& arrival) {
  const wire::Mad& mad = arrival.packet.mad;
  const std::uint32_t segment = mad.get(rmpp::segment);
  const std::uint32_t window = mad.get(rmpp::new_window);
  if (mad.get(rmpp::status) != Status::ok) return Status::bad_status;
  if (window < segment) return Status::window_too_small;

  Send* send = agent_.find_send(arrival);
  if (send == nullptr) {
    const auto request = reassemblies_.find(transfer_of(arrival.packet));
    if (segment == 0 && request != reassemblies_.end()) request->second.offer_window(window);
    if (segment != 0) refuse(arrival, fabric::Loss::rmpp_stray);
    return Status::ok;
  }
  if (send->is_transferring()) {
    if (!send->may_have_sent(segment)) return Status::segment_too_big;
    send->acknowledge(segment, window);
  }
  if (send->is_transferring()) return Status::ok;
  if (!send->wants_response()) {
    agent_.finish(*send);
  } else if (segment != 0) {
    // Tells the other side that it is its turn. Two such ACKs would answer each other for ever.
    send_ack(arrival, 0, 1);
  }
  return Status::ok;
}

void Rmpp::end_transfer(const Arrival& arrival) {
  const Send* send = agent_.find_send(arrival);
  if (send != nullptr && send->is_transferring()) agent_.finish(*send);
}

std::uint32_t Rmpp::first_window(const fabric::Packet& packet) const {
  if (!packet.mad.get(wire::mad::response_bit)) return 1;
  TransferId request = transfer_of(packet);
  request.source = packet.envelope.destination;
  request.method = {};
  // A response's method need not be the request's, so any request under this TID counts.
  const auto found = reassemblies_.lower_bound(request);
  if (found == reassemblies_.end()) return 1;
  request.method = found->first.method;
  const bool is_request = request.method < wire::Method{0x80};
  return found->first == request && is_request ? found->second.offered_window() : 1;
}

void Rmpp::send_ack(const Arrival& cause, std::uint32_t segment, std::uint32_t window) {
  wire::Mad ack = control_packet(cause.packet.mad, Type::ack);
  ack.set(rmpp::segment, segment);
  ack.set(rmpp::new_window, window);
  agent_.port().reply(cause, ack);
}

void Rmpp::send_abort(const Arrival& cause, Status status) {
  wire::Mad abort = control_packet(cause.packet.mad, Type::abort);
  abort.set(rmpp::status, status);
  agent_.port().reply(cause, abort);
}

}  // namespace ibtwin::host
