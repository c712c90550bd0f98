#include "sim/host/cm/id.hpp"

#include <cstring>

#include "sim/fabric/packets/route.hpp"
#include "sim/host/cm/cm_file.hpp"
#include "sim/host/cm/stack.hpp"
#include "sim/host/findings.hpp"

namespace ibtwin::host::cm {
namespace {

using verbs::because;

constexpr std::uint64_t port_space_bits = ~std::uint64_t{0xffff};

/// Whether ARP would get there and back. It would look at no SL but the broadcast group's.
bool are_neighbours(const fabric::Fabric& fabric, fabric::PortId one, fabric::PortId other) {
  const auto arrives = [&](fabric::PortId from, fabric::PortId to) {
    return follow_route(fabric, from, to).outcome == fabric::Route::Outcome::arrives;
  };
  return arrives(one, other) && arrives(other, one);
}

std::string why_no_neighbour(const Kernel& kernel, const Port& own,
                             const std::optional<Interface>& peer) {
  const auto trouble = [&](const Interface& interface) {
    const wire::PortState state = kernel.fabric()[interface.port.id].state();
    return fmt::format(
        "{} of {} {}", interface.name(), kernel.hosts()[interface.host].name,
        state == wire::PortState::down ? "is down" : "has not been brought up by a subnet manager");
  };
  if (!own.is_active()) return trouble(own.interface());
  if (!peer || peer->port.is_ethernet) return "no InfiniBand port that is present has that address";
  if (kernel.fabric()[peer->port.id].state() != wire::PortState::active) return trouble(*peer);
  return fmt::format(
      "the forwarding tables do not lead to {} of {} and back; `ibtwin ctl route` "
      "shows where they end",
      peer->name(), kernel.hosts()[peer->host].name);
}

}  // namespace

Id::Id(Host& host, CmFile& first_file, std::uint32_t handle, PortSpace space, QpType qp_type)
    : file(&first_file),
      host_(host),
      handle_(handle),
      space_(space),
      qp_type_(qp_type),
      receive_psn_(host.stack().unique_number() >> 8U),
      address_timer_(host.stack().clock(), [this] { look_for_neighbour(); }) {}

Id::~Id() {
  if (claimed_service_) host_.release_port(*claimed_service_, *this);
}

std::uint64_t Id::service_id(const SocketAddress& address) const {
  return address.family == AF_IB ? address.service_id : service_id_of(space_, address.port);
}

std::string_view Id::state_name() const {
  // In the order of the two enumerations.
  constexpr std::array own{
      "idle",           "bound",     "resolving-address", "address-resolved", "resolving-route",
      "route-resolved", "listening", "connecting",        "disconnected",     "device-removed"};
  constexpr std::array of_connection{"ended",         "req-sent",         "req-received",
                                     "rep-sent",      "rep-received",     "established",
                                     "dreq-sent",     "dreq-received",    "timewait",
                                     "sidr-req-sent", "sidr-req-received"};
  return connection_ ? of_connection.at(raw(connection_->state())) : own.at(raw(state_));
}

void Id::raise(EventType type, int status, rdma_ucm_event_resp event) {
  if (user_handle == 0) return;
  event.uid = user_handle;
  event.id = handle_;
  event.event = raw(type);
  event.status = static_cast<std::uint32_t>(status);
  file->push({.owner = this, .response = event});
}

void Id::report(FindingKind kind, verbs::Reason reason, std::optional<verbs::Drop> drop) const {
  host_.kernel().findings().add(
      {.kind = Finding::Kind::verbs,
       .verbs = {.kind = kind, .reason = std::move(reason), .drop = std::move(drop)}},
      {.process = file->opener().name, .pid = file->opener().pid, .host = host_.id()},
      host_.stack().clock().now());
}

void Id::report_sa_failure(FindingKind kind, const std::string& what,
                           const SaAnswer& answer) const {
  const unsigned sm_lid = raw(port_->live().info.get(wire::port_info::sm_lid));
  if (answer.error == std::errc::timed_out) {
    report(kind, because("{}: the SA at LID {} did not answer in time.", what, sm_lid),
           host_.stack().last_drop(answer.tid));
  } else if (answer.status == wire::Status::unsupported_attribute) {
    report(kind, because("{}: no subnet manager runs at LID {} any more, and the SA is part of it.",
                         what, sm_lid));
  } else if (answer.status == wire::sa::no_records) {
    report(kind, because("{}: the SA knows no path in partition {:#06x}. Both ports must be up and "
                         "in it, and one must be a full member.",
                         what, partition_of(p_key_)));
  } else {
    report(kind, because("{}: the SA refused with status {:#06x}.", what, raw(answer.status)));
  }
}

void Id::lose_device() {
  state_ = State::removed;
  address_timer_.stop();
  route_query_.reset();
  connection_.reset();
  for (auto& entry : memberships) entry.second.member.reset();
  if (const auto service = std::exchange(claimed_service_, std::nullopt))
    host_.release_port(*service, *this);
  raise(EventType::device_removal);
}

std::errc Id::set_option(unsigned level, unsigned name, Bytes value) {
  if (level == RDMA_OPTION_IB && name == RDMA_OPTION_IB_PATH) return set_path(value);
  if (level != RDMA_OPTION_ID || name > RDMA_OPTION_ID_ACK_TIMEOUT)
    return std::errc::function_not_supported;
  const bool is_byte = name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT;
  if (value.size() != (is_byte ? 1 : sizeof(int))) return std::errc::invalid_argument;
  const bool is_on = std::ranges::any_of(value, [](std::uint8_t byte) { return byte != 0; });
  if (name == RDMA_OPTION_ID_TOS) {
    type_of_service_ = value[0];
  } else if (name == RDMA_OPTION_ID_ACK_TIMEOUT && qp_type_ == QpType::rc) {
    ack_timeout_ = value[0];
  } else if (name == RDMA_OPTION_ID_REUSEADDR &&
             (state_ == State::idle || (is_on && !is_listening()))) {
    reuses_address_ = is_on;
  } else if (name == RDMA_OPTION_ID_AFONLY && state_ <= State::bound) {
    is_for_one_family_ = is_on;
  } else {
    return std::errc::invalid_argument;
  }
  return ok;
}

// Binding

std::errc Id::bind(const SocketAddress& address) {
  if (state_ != State::idle) return std::errc::invalid_argument;
  source_ = address;
  if (!is_for_one_family_) is_for_one_family_ = address.family == AF_INET;
  std::errc error = address.is_any() ? ok : attach_to_address(address);
  if (error == ok) error = choose_port_space();
  if (error == ok) error = claim_port();
  if (error != ok) {
    port_ = nullptr;
    return error;
  }
  destination_ = {.family = address.family};
  state_ = State::bound;
  return ok;
}

void Id::attach(Port& to) {
  port_ = &to;
  p_key_ = to.p_key();
  source_gid_ = to.gid();
}

std::errc Id::attach_to_address(const SocketAddress& address) {
  for (Port* own : host_.ports()) {
    if (address.family == AF_INET && own->interface().address() == address.ip()) {
      attach(*own);
    } else if (address.family == AF_IB && own->live().gid_index(to_gid(address.bytes))) {
      attach(*own);
      p_key_ = address.p_key;
      source_gid_ = to_gid(address.bytes);
    }
  }
  if (port_ != nullptr) return ok;
  const auto owner =
      address.family == AF_INET ? interface_with(host_.kernel(), address.ip()) : std::nullopt;
  // The machine's own addresses are this host's too, and have no RDMA device behind them.
  if (!owner || owner->host == host_.id()) return std::errc::no_such_device;
  report(FindingKind::cm_address,
         because("Binding to {} gave EADDRNOTAVAIL: that is an address of {}.", address.text(),
                 host_.kernel().hosts()[owner->host].name));
  return std::errc::address_not_available;
}

/// The service id of an AF_IB address names the port space, as far as its mask goes.
std::errc Id::choose_port_space() {
  if (source_.family != AF_IB) return ok;
  const std::uint64_t mask = source_.service_mask & port_space_bits;
  for (const PortSpace space : {PortSpace::ib, PortSpace::tcp, PortSpace::udp}) {
    const bool is_allowed = space_ == PortSpace::ib || space_ == space;
    if (!is_allowed || ((source_.service_id ^ service_id_of(space, 0)) & mask) != 0) continue;
    source_.service_id = service_id_of(space, source_.port);
    source_.service_mask |= port_space_bits;
    return ok;
  }
  return std::errc::protocol_not_supported;
}

std::errc Id::claim_port() {
  if (source_.port == 0) {
    const auto free = host_.free_port(service_id(source_));
    if (!free) return std::errc::address_not_available;
    source_.set_port(*free);
  } else if (const std::errc error = check_sharing(reuses_address_); error != ok) {
    return error;
  }
  claimed_service_ = service_id(source_);
  host_.claim_port(*claimed_service_, *this);
  return ok;
}

std::errc Id::check_sharing(bool may_reuse) const {
  for (const Id* other : host_.holders_of(service_id(source_))) {
    const bool is_same_family = other->source_.family == source_.family;
    const bool are_apart =
        !is_same_family && is_for_one_family_ == true && other->is_for_one_family_ == true;
    if (other == this || are_apart || (may_reuse && other->reuses_address_)) continue;
    if (source_.is_any() || other->source_.is_any()) return std::errc::address_not_available;
    if (is_same_family && other->source_.bytes == source_.bytes) return std::errc::address_in_use;
  }
  return ok;
}

// Resolving

std::errc Id::resolve_address(const std::optional<SocketAddress>& from, const SocketAddress& to,
                              std::uint32_t timeout_ms) {
  if (state_ == State::idle) {
    const std::errc error =
        bind(from.value_or(SocketAddress{.family = to.family, .p_key = to.p_key}));
    if (error != ok) return error;
  }
  if (state_ != State::bound || source_.family != to.family) return std::errc::invalid_argument;
  destination_ = to;
  if (to.is_any()) return resolve_loopback();
  if (to.family == AF_IB) return resolve_gid();
  state_ = State::resolving_address;
  address_deadline_ = host_.stack().clock().now() + std::chrono::milliseconds(timeout_ms);
  look_for_neighbour();
  return ok;
}

void Id::finish_address(std::errc error) {
  state_ = error == ok ? State::address_resolved : State::bound;
  raise(error == ok ? EventType::address_resolved : EventType::address_error, -raw(error));
}

std::errc Id::resolve_loopback() {
  if (port_ == nullptr) {
    const std::vector<Port*> ports = host_.ports();
    if (ports.empty()) return std::errc::no_such_device;
    const auto active = std::ranges::find_if(ports, &Port::is_active);
    attach(active == ports.end() ? *ports.front() : **active);
    source_.make_loopback();
  }
  destination_gid_ = source_gid_;
  finish_address(ok);
  return ok;
}

/// A GID needs no ARP. Linux takes the port that has it, or else the first with its prefix.
std::errc Id::resolve_gid() {
  destination_gid_ = to_gid(destination_.bytes);
  if (port_ == nullptr) {
    Port* chosen = nullptr;
    for (Port* own : host_.ports()) {
      if (!own->is_active() || !find_p_key(own->live(), destination_.p_key)) continue;
      const bool is_first = chosen == nullptr && own->gid().prefix == destination_gid_.prefix;
      if (is_first || own->gid() == destination_gid_) chosen = own;
    }
    if (chosen == nullptr) return std::errc::no_such_device;
    attach(*chosen);
    p_key_ = destination_.p_key;
    source_.bytes = to_bytes(source_gid_);
  }
  finish_address(ok);
  return ok;
}

// No IPoIB runs here, so the tables decide what ARP would have found.
void Id::look_for_neighbour() {
  constexpr fabric::Time between_tries = std::chrono::milliseconds(100);
  const Kernel& kernel = host_.kernel();
  const std::vector<Port*> candidates = port_ != nullptr ? std::vector{port_} : host_.ports();
  const bool is_ipv4 = destination_.family == AF_INET;
  const bool is_group =
      is_ipv4 ? IN_MULTICAST(raw(destination_.ip())) : destination_.bytes.bytes[0] == 0xff;
  const auto peer = is_ipv4 ? interface_with(kernel, destination_.ip()) : std::nullopt;
  if (candidates.empty() ||
      !(is_group || peer || (is_ipv4 && is_in_fabric_network(destination_.ip())))) {
    report(FindingKind::cm_address,
           because("rdma_resolve_addr for {} failed: that is no address in the fabric. Use a "
                   "simulated host's name, or what `ibtwin ctl addresses` lists.",
                   destination_.text()));
    return finish_address(std::errc::no_such_device);
  }

  Port* chosen = nullptr;
  for (Port* own : candidates) {
    const bool reaches = is_group
                             ? own->is_active()
                             : peer && are_neighbours(kernel.fabric(), own->id(), peer->port.id);
    if (reaches && (chosen == nullptr || (peer && own->id() == peer->port.id))) chosen = own;
  }
  const fabric::Time left = address_deadline_ - host_.stack().clock().now();
  if (chosen != nullptr) {
    attach(*chosen);
    if (is_ipv4) source_ = SocketAddress::of(*chosen->interface().address(), source_.port);
    if (peer) destination_gid_ = gid_of(kernel.fabric(), peer->port, 0);
    finish_address(ok);
  } else if (left > fabric::Time::zero()) {
    address_timer_.start(std::min(left, between_tries));
  } else {
    const auto active = std::ranges::find_if(candidates, &Port::is_active);
    const Port& own = active == candidates.end() ? *candidates.front() : **active;
    report(FindingKind::cm_address,
           because("rdma_resolve_addr for {} timed out: {}.", destination_.text(),
                   why_no_neighbour(kernel, own, peer)));
    finish_address(std::errc::timed_out);
  }
}

std::errc Id::resolve_route(std::uint32_t timeout_ms) {
  namespace record = wire::sa::path_record;
  if (state_ != State::address_resolved || timeout_ms == 0) return std::errc::invalid_argument;
  SaRequest request{.layout = record::layout, .timeout_ms = timeout_ms};
  request.record.set(record::service_id, service_id(destination_));
  set_gid(request.record, record::destination_gid, destination_gid_);
  set_gid(request.record, record::source_gid, source_gid_);
  request.record.set(record::reversible, true);
  request.record.set(record::path_count, 1);
  request.record.set(record::p_key, p_key_);
  request.select({record::service_id_high.bit, record::service_id_low.bit,
                  record::destination_gid.bit, record::source_gid.bit, record::reversible.bit,
                  record::path_count.bit, record::p_key.bit});
  if (source_.family == AF_INET) {
    request.record.set(record::qos_class, type_of_service_);
    request.select({record::qos_class.bit});
  } else {
    request.record.set(record::traffic_class, source_.flow_information >> 20U);
    request.select({record::traffic_class.bit});
  }
  route_query_ = port_->sa().ask(request, [this](const SaAnswer& answer) {
    if (answer.error != ok) {
      state_ = State::address_resolved;
      report_sa_failure(FindingKind::cm_route,
                        fmt::format("rdma_resolve_route to {} failed", peer_text()), answer);
      return raise(EventType::route_error, -raw(answer.error));
    }
    path_ = answer.record;
    state_ = State::route_resolved;
    raise(EventType::route_resolved);
  });
  if (!route_query_) {
    report(FindingKind::cm_route,
           because("rdma_resolve_route gave EAGAIN: no subnet manager has brought {} up.",
                   port_->interface().name()));
    return std::errc::resource_unavailable_try_again;
  }
  state_ = State::resolving_route;
  return ok;
}

/// The program has a path of its own, as from ibacm.
std::errc Id::set_path(Bytes records) {
  constexpr std::uint32_t usable = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL;
  ib_path_rec_data entry{};
  if (records.size() % sizeof entry != 0 || state_ != State::address_resolved)
    return std::errc::invalid_argument;
  for (; !records.empty(); records = records.subspan(sizeof entry)) {
    std::memcpy(&entry, records.data(), sizeof entry);
    if (entry.flags != usable) continue;
    std::ranges::copy(bytes_of(entry.path_rec), path_.emplace().bytes.begin());
    state_ = State::route_resolved;
    raise(EventType::route_resolved);
    return ok;
  }
  return std::errc::invalid_argument;
}

}  // namespace ibtwin::host::cm
