#include "sim/host/mad/agent.hpp"

#include <algorithm>

#include "sim/fabric/packets/directed_route.hpp"
#include "sim/host/findings.hpp"
#include "sim/host/mad/address.hpp"
#include "sim/host/mad/sm_probe.hpp"
#include "sim/host/mad/umad_file.hpp"
#include "sim/wire/rmpp.hpp"
#include "sim/wire/sa.hpp"

namespace ibtwin::host {
namespace {

namespace mad = wire::mad;
namespace rmpp = wire::rmpp;
using fabric::Envelope;
using fabric::Packet;

wire::Mad first_mad_of(Bytes bytes) {
  // Apart, since a copy of a constant size needs no zeros first.
  if (bytes.size() >= wire::Mad::size) return wire::Mad::from(bytes.first<wire::Mad::size>());
  wire::Mad padded;
  std::ranges::copy(bytes, padded.bytes.begin());
  return padded;
}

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
      memory_(file.memory()),
      sends_(&memory_),
      rmpp_(*this) {}

Agent::~Agent() {
  miss_acknowledgement();
  port_.remove(*this);
}

void Agent::stamp(wire::Mad& first, bool is_segmented) const {
  if (has_kernel_rmpp() && !is_segmented) {
    std::fill(&first.bytes[mad::header_size], &first.bytes[rmpp::header_end], 0);
  }
  if (!wire::is_response(first)) first.set(mad::tid_high, tid_high_);
}

std::errc Agent::send(const Header& header, Bytes bytes) {
  if (const auto error = check_address(port_.port(), header, port_.is_ethernet()); error != ok) {
    return error;
  }
  Packet packet{.envelope = envelope_for(port_.port(), registration_.qp, header),
                .mad = first_mad_of(bytes)};
  const wire::MgmtClass kind = packet.mad.get(mad::mgmt_class);
  const bool is_segmented = has_kernel_rmpp() && rmpp::is_active(packet.mad);
  stamp(packet.mad, is_segmented);
  packet.envelope.origin = port_.id();
  if (bytes.size() < rmpp::class_header_size(kind) ||
      (bytes.size() > wire::Mad::size && !is_segmented) ||
      (registration_.rmpp_version != 0 && !rmpp::is_used_by(kind))) {
    return std::errc::invalid_argument;
  }
  if (port_.probe != nullptr && wire::is_subnet_class(kind) && port_.probe->takes(packet.mad))
    return ok;
  const bool is_response = wire::is_response(packet.mad);
  if (is_duplicate(packet)) {
    // A server cannot help answering a request twice if it was asked twice.
    if (!is_response) note({.kind = Finding::Kind::duplicate_tid, .packet = packet});
    return std::errc::invalid_argument;
  }
  if (is_response) check_response(header, packet);
  if (unacknowledged_ && rmpp::is_active(packet.mad)) unacknowledged_.reset();
  if (!is_segmented) return send_packet(header, packet);
  track(header, packet).send_segments(bytes, rmpp_.first_window(packet));
  return ok;
}

std::errc Agent::send_packet(const Header& header, Packet& packet) {
  const auto written = packet.mad.part<Send::MadHeader>(0);
  if (wire::is_directed(packet.mad)) {
    if (!fabric::start_directed_route(packet.mad, port_.is_switch(), port_.port().number)) {
      note({.kind = Finding::Kind::route_refused, .packet = packet});
      return std::errc::invalid_argument;
    }
    if (fabric::has_ended_directed_route(packet.mad)) {
      port_.handle_locally(packet.mad, header.pkey_index);
      return ok;
    }
  }
  if (header.timeout_ms == 0) {
    port_.transmit(packet);
  } else {
    track(header, packet).send_packet(written);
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
  if (fabric::Observer* observer = port_.fabric().observer()) observer->on_timeout(send.packet());
  Message report = send.report();
  finish(send);
  file_.report(std::move(report));
}

void Agent::receive(const fabric::Arrival& arrival) {
  if (!wire::is_response(arrival.packet.mad)) mark_as_heard(arrival.packet);
  if (has_kernel_rmpp() && rmpp::is_active(arrival.packet.mad)) return rmpp_.receive(arrival);
  if (is_wanted(arrival, arrival.packet.mad)) hand_over(arrival);
}

void Agent::accept(const fabric::Arrival& arrival, Message message) {
  if (is_wanted(arrival, message.mad)) queue(arrival, std::move(message));
}

bool Agent::is_wanted(const fabric::Arrival& arrival, const wire::Mad& first) {
  if (!wire::is_response(first)) return true;
  if (const Send* request = find_send(arrival)) {
    if (request->is_heard()) check_answer(*request, first);
    finish(*request);
  } else if (has_kernel_rmpp() || !rmpp::is_active(first)) {
    port_.fabric().refuse(arrival, fabric::Loss::no_request);
    return false;
  }
  if (rmpp::is_active(first)) expect_acknowledgement(arrival.packet);
  return true;
}

Header Agent::header_of(const fabric::Arrival& arrival) const {
  Header header = header_for(port_.port(), arrival);
  header.id = id_;
  return header;
}

void Agent::hand_over(const fabric::Arrival& arrival) {
  queue(arrival, {.mad = arrival.packet.mad});
}

void Agent::queue(const fabric::Arrival& arrival, Message message) {
  message.header = header_of(arrival);
  if (file_.receive(std::move(message))) return;
  port_.fabric().refuse(arrival, fabric::Loss::queue_full);
  note({.kind = Finding::Kind::full_queue, .amount = max_unread});
}

void Agent::mark_as_heard(const Packet& request) const {
  Agent* sender = port_.kernel().sender_of(request);
  if (sender == nullptr) return;
  const auto [first, last] = sender->sends_.equal_range(request.mad.get(mad::tid));
  std::for_each(first, last, [](auto& entry) { entry.second.mark_as_heard(); });
}

void Agent::note(const Finding& finding) const {
  if (!registration_.is_built_in) file_.note(finding);
}

void Agent::check_response(const Header& header, const Packet& response) const {
  // libibmad's mad_respond sets a timeout whatever its caller wants. It serves the vendor classes
  // under the OpenIB OUI, whose servers know to skip the reports.
  constexpr std::uint32_t open_ib_oui = 0x001405;
  const wire::Mad& sent = response.mad;
  if (header.timeout_ms == 0) return;
  if (wire::has_oui(sent.get(mad::mgmt_class)) && sent.get(mad::oui) == open_ib_oui) return;
  // A program that does its own RMPP waits for ACKs in this way.
  if (!has_kernel_rmpp() && rmpp::is_active(sent)) return;
  note({.kind = Finding::Kind::response_with_timeout,
        .packet = response,
        .amount = header.timeout_ms});
}

void Agent::check_answer(const Send& request, const wire::Mad& response) const {
  const wire::Status status = response.get(mad::status);
  // That nothing matches is an answer, and no refusal.
  if (status == wire::Status::ok || status == wire::sa::no_records) return;
  if (response.get(mad::mgmt_class) != wire::MgmtClass::administration ||
      request.packet().mad.get(mad::method) == wire::Method::report) {
    return;
  }
  note({.kind = Finding::Kind::sa_refusal, .packet = request.packet(), .status = status});
}

void Agent::expect_acknowledgement(const Packet& segment) {
  const wire::Mad& got = segment.mad;
  if (registration_.rmpp_version != 0 || registration_.user_rmpp) return;
  if (got.get(rmpp::type) != rmpp::Type::data || !got.get(rmpp::first) || got.get(rmpp::last)) {
    return;
  }
  if (unacknowledged_) return;
  unacknowledged_ = std::make_unique<Unacknowledged>(Unacknowledged{segment, port_.clock().now()});
}

void Agent::miss_acknowledgement() {
  if (!unacknowledged_) return;
  note({.kind = Finding::Kind::reply_needs_rmpp, .packet = unacknowledged_->segment});
  unacknowledged_.reset();
}

void Agent::audit() {
  // As long as a sender waits for an ACK.
  constexpr fabric::Time patience = std::chrono::seconds(2);
  if (unacknowledged_ && port_.clock().now() - unacknowledged_->since >= patience) {
    miss_acknowledgement();
  }
  file_.audit(patience);
}

}  // namespace ibtwin::host
