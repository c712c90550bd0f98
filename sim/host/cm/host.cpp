#include "sim/host/cm/host.hpp"

#include <tuple>

#include "sim/fabric/packets/forwarding.hpp"
#include "sim/host/cm/stack.hpp"

namespace ibtwin::host::cm {
namespace {

/// Programs that share a core start in any order. perftest, for one, connects just before its
/// server listens, and on hardware only the time that the fabric takes saves it.
constexpr fabric::Time patience_for_listener = std::chrono::milliseconds(100);
constexpr std::size_t max_early_requests = 1024;

}  // namespace

Host::Host(Stack& stack, Kernel& kernel, HostId id)
    : stack_(stack),
      kernel_(kernel),
      id_(id),
      early_timer_(stack.clock(), [this] { review_early_requests(); }) {}

std::vector<Port*> Host::ports() {
  std::vector<Port*> present;
  for (const Interface& interface : interfaces_of(kernel_, id_)) {
    if (interface.port.is_ethernet || !interface.address()) continue;
    present.push_back(&ports_.try_emplace(interface.port.id, kernel_, interface).first->second);
  }
  return present;
}

Port* Host::find_port(fabric::PortId port) {
  const auto found = ports_.find(port);
  return found == ports_.end() ? nullptr : &found->second;
}

void Host::join_broadcast_groups() {
  is_in_use_ = true;
  for (Port* port : ports()) port->groups().start();
}

void Host::review_devices() {
  if (is_in_use_) join_broadcast_groups();
  ids_.for_each([](Id& each) {
    if (each.port() != nullptr && !each.port()->is_present() && !each.has_lost_device())
      each.lose_device();
  });
}

Id* Host::add_id(CmFile& file, PortSpace space, QpType qp_type) {
  if (ids_.next() == max_ids) return nullptr;
  return ids_.find(ids_.add(std::make_unique<Id>(*this, file, ids_.next(), space, qp_type)));
}

std::vector<Id*> Host::ids() const {
  std::vector<Id*> all;
  ids_.for_each([&](Id& each) { all.push_back(&each); });
  return all;
}

std::vector<Id*> Host::ids_of(const CmFile& file) const {
  std::vector<Id*> found = ids();
  std::erase_if(found, [&](const Id* each) { return each->file != &file; });
  return found;
}

// Port spaces

std::vector<Id*> Host::holders_of(std::uint64_t service_id) const {
  std::vector<Id*> found;
  const auto [first, last] = holders_.equal_range(service_id);
  for (auto entry = first; entry != last; ++entry) found.push_back(entry->second);
  return found;
}

std::optional<std::uint16_t> Host::free_port(std::uint64_t service_id) {
  // Linux's default for ip_local_port_range.
  constexpr unsigned lowest = 32'768;
  constexpr unsigned count = 61'000 - lowest;
  const unsigned start = stack_.unique_number() % count;
  for (unsigned step = 0; step < count; ++step) {
    const auto port = static_cast<std::uint16_t>(lowest + (start + step) % count);
    if (!holders_.contains(service_id >> 16U << 16U | port)) return port;
  }
  return std::nullopt;
}

void Host::release_port(std::uint64_t service_id, const Id& holder) {
  auto entry = holders_.lower_bound(service_id);
  while (entry->second != &holder) ++entry;
  holders_.erase(entry);
}

// Messages

bool Host::has_listener(const wire::Mad& request) const {
  return std::ranges::any_of(holders_of(service_id_in(request)), &Id::is_listening);
}

bool Host::expects(const fabric::Packet& packet) const {
  return connections_.find(packet) != nullptr ||
         (msg::is_request(packet.mad) && has_listener(packet.mad));
}

void Host::receive(const fabric::Arrival& arrival) {
  const wire::Mad& message = arrival.packet.mad;
  if (Connection* connection = connections_.find(arrival.packet)) {
    connection->receive(message);
  } else if (message.get(wire::mad::attribute) == msg::dreq::attribute) {
    // Its connection has gone already, which is all that the sender wants to hear.
    wire::Mad answer = msg::make_message(msg::drep::attribute, message.get(wire::mad::tid));
    answer.set(msg::local_id, message.get(msg::remote_id));
    answer.set(msg::remote_id, message.get(msg::local_id));
    reply(arrival, answer);
  } else if (!msg::is_request(message)) {
    kernel_.fabric().refuse(arrival, fabric::Loss::no_request);
  } else if (has_listener(message) || early_requests_.size() == max_early_requests) {
    receive_request(arrival);
  } else {
    early_requests_.push_back(
        {.arrival = arrival, .deadline = stack_.clock().now() + patience_for_listener});
    if (!early_timer_.running()) early_timer_.start(patience_for_listener);
  }
}

void Host::note_listener() {
  if (!early_requests_.empty()) early_timer_.start(fabric::Time::zero());
}

void Host::review_early_requests() {
  const fabric::Time now = stack_.clock().now();
  early_requests_.remove_if([&](const EarlyRequest& early) {
    const fabric::Packet& packet = early.arrival.packet;
    if (early.deadline > now && !has_listener(packet.mad)) return false;
    if (connections_.find(packet) == nullptr) receive_request(early.arrival);
    return true;
  });
  if (!early_requests_.empty()) early_timer_.start(early_requests_.front().deadline - now);
}

void Host::receive_request(const fabric::Arrival& arrival) {
  const wire::Mad& request = arrival.packet.mad;
  if (request.get(wire::mad::attribute) == msg::req::attribute) {
    if (Connection* stale = connections_.find_stale(offer_in(request))) {
      turn_down(arrival, msg::rej::Reason::stale_connection);
      std::ignore = stale->send_dreq();
      return;
    }
  }
  Port* port = find_port(arrival.port);
  if (port == nullptr || !has_listener(request))
    return turn_down(arrival, msg::rej::Reason::invalid_service_id);
  for (Id* listener : holders_of(service_id_in(request))) {
    if (!listener->is_listening() || !listener->listens_for(*port, request)) continue;
    if (const auto reason = listener->take_request(*port, arrival)) turn_down(arrival, *reason);
    return;
  }
  turn_down(arrival, msg::rej::Reason::consumer);
}

void Host::turn_down(const fabric::Arrival& request, msg::rej::Reason reason) {
  const wire::Mad& asked = request.packet.mad;
  const bool is_sidr = asked.get(wire::mad::attribute) == msg::sidr_req::attribute;
  wire::Mad answer = msg::make_message(is_sidr ? msg::sidr_rep::attribute : msg::rej::attribute,
                                       asked.get(wire::mad::tid));
  if (is_sidr) {
    using msg::sidr_rep::Status;
    answer.set(msg::local_id, asked.get(msg::local_id));
    answer.set(msg::sidr_rep::service_id, service_id_in(asked));
    answer.set(msg::sidr_rep::status, reason == msg::rej::Reason::invalid_service_id
                                          ? Status::unsupported
                                          : Status::rejected);
  } else {
    answer.set(msg::remote_id, asked.get(msg::local_id));
    answer.set(msg::rej::subject, msg::Subject::req);
    answer.set(msg::rej::reason, reason);
  }
  reply(request, answer);
}

void Host::reply(const fabric::Arrival& cause, const wire::Mad& message) {
  fabric::Fabric& fabric = kernel_.fabric();
  transmit(fabric, cause.port, {.envelope = return_envelope(fabric, cause), .mad = message});
}

}  // namespace ibtwin::host::cm
