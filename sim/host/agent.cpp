#include "ibtwin/host/agent.hpp"

#include <algorithm>

#include "ibtwin/fabric/directed_route.hpp"
#include "ibtwin/host/address.hpp"
#include "ibtwin/host/umad_file.hpp"
#include "ibtwin/wire/rmpp.hpp"

namespace ibtwin::host {
namespace {

namespace mad = wire::mad;
namespace rmpp = wire::rmpp;
using fabric::Envelope;
using fabric::Packet;

bool same_class(const wire::Mad& one, const wire::Mad& other) {
  return one.get(mad::mgmt_class) == other.get(mad::mgmt_class);
}

bool same_destination(const Envelope& one, const Envelope& other) {
  if (one.global && other.global) return one.global->destination == other.global->destination;
  return !one.global && !other.global && one.destination == other.destination;
}

/// An answer to a request may come from anywhere, but must come to the address that asked.
bool answers(const Packet& received, const Packet& sent, unsigned path_mask) {
  if (!same_class(received.mad, sent.mad)) return false;
  if (wire::is_directed(received.mad)) return true;
  const bool is_response = wire::is_response(received.mad);
  if (is_response == wire::is_response(sent.mad)) return false;
  const Envelope& in = received.envelope;
  const Envelope& out = sent.envelope;
  if (in.global && out.global) {
    return is_response ? in.global->destination == out.global->source
                       : in.global->source == out.global->destination;
  }
  if (in.global || out.global) return false;
  return is_response ? ((raw(in.destination) ^ raw(out.source)) & path_mask) == 0
                     : in.source == out.destination;
}

}  // namespace

Agent::Agent(UmadFile& file, MadPort& port, unsigned id, const Registration& registration)
    : file_(file),
      port_(port),
      id_(id),
      registration_(registration),
      tid_high_(port.add(*this)),
      sends_(&file.memory()),
      rmpp_(*this) {}

Agent::~Agent() { port_.remove(*this); }

wire::Mad Agent::first_packet(Bytes bytes, bool is_segmented) const {
  wire::Mad first;
  std::ranges::copy(bytes.first(std::min(bytes.size(), wire::Mad::size)), first.bytes.begin());
  if (has_kernel_rmpp() && !is_segmented) {
    std::fill(&first.bytes[mad::header_size], &first.bytes[rmpp::header_end], 0);
  }
  if (!wire::is_response(first)) first.set(mad::tid_high, tid_high_);
  return first;
}

std::errc Agent::send(const Header& header, Bytes bytes) {
  if (const auto error = check_address(port_.port(), header, port_.is_ethernet()); error != ok) {
    return error;
  }
  wire::Mad start;
  std::ranges::copy(bytes.first(rmpp::header_end), start.bytes.begin());
  const wire::MgmtClass kind = start.get(mad::mgmt_class);
  const bool is_segmented = has_kernel_rmpp() && rmpp::is_active(start);
  const Packet packet{.envelope = envelope_for(port_.port(), registration_.qp, header),
                      .mad = first_packet(bytes, is_segmented)};
  if (bytes.size() < rmpp::class_header_size(kind) ||
      (bytes.size() > wire::Mad::size && !is_segmented) || is_duplicate(packet) ||
      (registration_.rmpp_version != 0 && !rmpp::is_used_by(kind))) {
    return std::errc::invalid_argument;
  }
  if (!is_segmented) return send_packet(header, packet);
  track(header, packet).send_segments(bytes, rmpp_.first_window(packet));
  return ok;
}

std::errc Agent::send_packet(const Header& header, Packet packet) {
  const Packet as_written = packet;
  if (wire::is_directed(packet.mad)) {
    if (!fabric::start_directed_route(packet.mad, port_.is_switch(), port_.port().number)) {
      return std::errc::invalid_argument;
    }
    if (fabric::has_ended_directed_route(packet.mad)) {
      port_.handle_locally(*this, packet.mad, header.pkey_index);
      return ok;
    }
  }
  if (header.timeout_ms == 0) {
    port_.transmit(packet);
  } else {
    track(header, as_written).send_packet(packet.mad);
  }
  return ok;
}

Send& Agent::track(const Header& header, const Packet& packet) {
  return sends_
      .emplace(std::piecewise_construct, std::tuple(packet.mad.get(mad::tid)),
               std::forward_as_tuple(*this, header, packet))
      ->second;
}

bool Agent::is_duplicate(const Packet& packet) const {
  // A program that does its own RMPP sends every segment under one TID.
  if (!has_kernel_rmpp() && rmpp::is_active(packet.mad)) return false;
  // No other agent's request has this one's half of the TID.
  return wire::is_response(packet.mad) ? file_.collides_with(packet) : collides_with(packet);
}

bool Agent::collides_with(const Packet& packet) const {
  const bool is_response = wire::is_response(packet.mad);
  const auto [first, last] = sends_.equal_range(packet.mad.get(mad::tid));
  return std::any_of(first, last, [&](const auto& entry) {
    const Packet& sent = entry.second.packet();
    return same_class(packet.mad, sent.mad) && is_response == wire::is_response(sent.mad) &&
           (!is_response || same_destination(packet.envelope, sent.envelope));
  });
}

Send* Agent::find_send(const fabric::Arrival& arrival) {
  const auto [first, last] = sends_.equal_range(arrival.packet.mad.get(mad::tid));
  const auto found = std::find_if(first, last, [&](const auto& entry) {
    return answers(arrival.packet, entry.second.packet(), port_.port().path_mask());
  });
  return found == last ? nullptr : &found->second;
}

void Agent::finish(const Send& send) {
  auto entry = sends_.lower_bound(send.packet().mad.get(mad::tid));
  while (&entry->second != &send) ++entry;
  sends_.erase(entry);
}

void Agent::report_timeout(const Send& send) {
  Message report = send.report();
  finish(send);
  file_.report(std::move(report));
}

void Agent::receive(const fabric::Arrival& arrival) {
  if (has_kernel_rmpp() && rmpp::is_active(arrival.packet.mad)) return rmpp_.receive(arrival);
  accept(arrival, {.mad = arrival.packet.mad});
}

void Agent::accept(const fabric::Arrival& arrival, Message message) {
  if (wire::is_response(message.mad)) {
    if (const Send* request = find_send(arrival)) {
      finish(*request);
    } else if (has_kernel_rmpp() || !rmpp::is_active(message.mad)) {
      return;
    }
  }
  hand_over(arrival, std::move(message));
}

void Agent::hand_over(const fabric::Arrival& arrival, Message message) {
  message.header = header_for(port_.port(), arrival);
  message.header.id = id_;
  file_.receive(std::move(message));
}

}  // namespace ibtwin::host
