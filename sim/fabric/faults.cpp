#include "sim/fabric/faults.hpp"

#include <algorithm>
#include <utility>

#include "sim/fabric/chance.hpp"
#include "sim/fabric/observer.hpp"
#include "sim/fabric/packets/data_path.hpp"
#include "sim/fabric/packets/forwarding.hpp"
#include "sim/wire/response.hpp"
#include "sim/wire/smp.hpp"

namespace ibtwin::fabric {
namespace {

using Action = MadFault::Action;

/// Some 40 MB. Beyond this they are lost.
constexpr std::size_t max_held = 100'000;
constexpr std::size_t max_held_bytes = std::size_t{64} << 20U;

/// Outside programs send the same MADs in another order and with other TIDs from run to run. This
/// is what stays the same: where a MAD is, where it is going and what it is about.
std::uint64_t identity_of(PortId at, const Packet& packet) {
  const wire::Mad& mad = packet.mad;
  std::uint64_t hash = mix(raw(at), raw(packet.envelope.destination));
  hash = mix(hash, raw(mad.get(wire::mad::mgmt_class)) << 8U | raw(mad.get(wire::mad::method)));
  hash = mix(mix(hash, raw(mad.get(wire::mad::attribute))), mad.get(wire::mad::modifier));
  if (!wire::is_directed(mad)) return hash;
  const unsigned hops = std::min(mad.get(wire::smp::hop_count), wire::smp::max_hops);
  return mix_bytes(hash, std::span(mad.bytes).subspan(wire::smp::initial_path.bit / 8 + 1, hops));
}

/// PSNs and QP numbers change from run to run too.
std::uint64_t identity_of(PortId at, const Burst& burst) {
  return mix(mix(raw(at), raw(burst.envelope.destination)), raw(burst.headers.operation));
}

bool selects(const MadFault& fault, const Packet& packet) {
  return fault.meets != Traffic::data && fault.filter.passes(packet.mad);
}
bool selects(const MadFault& fault, const Burst& /*burst*/) { return fault.meets != Traffic::mads; }

std::uint32_t packets_in(const Packet& /*packet*/) { return 1; }
std::uint32_t packets_in(const Burst& burst) { return burst.packets(); }

}  // namespace

std::uint64_t Faults::key_of(Site site, std::uint32_t number) {
  return std::uint64_t{raw(site)} << 32U | number;
}

std::uint64_t Faults::key_of(const MadFault& fault) {
  const bool acts_at_agents = fault.action >= Action::silence;
  if (fault.node) return key_of(acts_at_agents ? Site::agents : Site::node, raw(*fault.node));
  if (fault.link != PortId::none) return key_of(Site::link, raw(fault.link));
  return key_of(acts_at_agents ? Site::any_agents : Site::any_sender);
}

void Faults::add(unsigned id, const MadFault& fault, std::uint64_t seed) {
  by_site_[key_of(fault)].push_back(&(mad_faults_[id] = {.id = id, .fault = fault, .seed = seed}));
}

void Faults::remove(unsigned id) {
  Active& active = mad_faults_.at(id);
  std::erase(by_site_[key_of(active.fault)], &active);
  mad_faults_.erase(id);
}

std::optional<std::uint64_t> Faults::hits(unsigned id) const {
  const auto found = mad_faults_.find(id);
  return found == mad_faults_.end() ? std::nullopt : std::optional(found->second.hits);
}

const Faults::List& Faults::waiting_at(std::initializer_list<std::uint64_t> keys) {
  met_.clear();
  for (const std::uint64_t key : keys) {
    if (const auto found = by_site_.find(key); found != by_site_.end())
      met_.insert(met_.end(), found->second.begin(), found->second.end());
  }
  if (met_.size() > 1) std::ranges::sort(met_, {}, &Active::id);
  return met_;
}

template <class Carried>
bool Faults::strikes(Active& active, PortId at, const Carried& packet) {
  constexpr std::size_t max_remembered = 100'000;
  const MadFault& fault = active.fault;
  if (active.hits >= fault.max_hits || !selects(fault, packet)) return false;
  if (fault.probability < 1) {
    if (active.draws.size() == max_remembered) {
      active.draws.clear();
      active.seed = mix(active.seed, max_remembered);
    }
    const std::uint64_t identity = identity_of(at, packet);
    if (!happens(mix(mix(active.seed, identity), active.draws[identity]++), fault.probability))
      return false;
  }
  ++active.hits;
  return true;
}

bool Faults::meet(Leg leg, PortId at, const Packet& packet) { return meet_on_way(leg, at, packet); }
bool Faults::meet(Leg leg, PortId at, const Burst& burst) { return meet_on_way(leg, at, burst); }

template <class Carried>
bool Faults::meet_on_way(Leg leg, PortId at, const Carried& packet) {
  const Port& port = fabric_[at];
  if (leg == Leg::link && port.peer == PortId::none) return true;
  const List& met =
      leg == Leg::start
          ? waiting_at({key_of(Site::any_sender)})
          : waiting_at({key_of(Site::link, raw(at)), key_of(Site::link, raw(port.peer)),
                        key_of(Site::node, raw(port.node))});
  for (Active* active : met) {
    const MadFault& fault = active->fault;
    if (packet.is_copy && fault.action == Action::duplicate) continue;
    if (active->waiting != nullptr && selects(fault, packet)) {
      std::exchange(active->waiting, nullptr)->start(Time::zero());
      continue;
    }
    if (!strikes(*active, at, packet)) continue;
    if (fault.action == Action::drop) {
      // To the receiver it is a packet with a bad CRC.
      if (leg == Leg::link) fabric_[at].counters.add(Counter::rcv_errors, packets_in(packet));
      fabric_.lose(at, Loss::fault, packet);
      return false;
    }
    Held* held = hold(leg, at, packet, fault.delay);
    if (held != nullptr) held->fault_id = active->id;
    if (fault.action == Action::reorder) active->waiting = held;
    if (fault.action != Action::duplicate) return false;
    if (held != nullptr) std::get<Carried>(held->packet).is_copy = true;
  }
  return true;
}

const MadFault* Faults::meet_at_agents(const Arrival& arrival) {
  const wire::Mad& mad = arrival.packet.mad;
  const NodeId node = fabric_[arrival.port].node;
  for (Active* active : waiting_at({key_of(Site::any_agents), key_of(Site::agents, raw(node))})) {
    const MadFault& fault = active->fault;
    if (fault.action == Action::respond && !wire::wants_response(mad)) continue;
    if (strikes(*active, arrival.port, arrival.packet)) return &fault;
  }
  return nullptr;
}

template <class Carried>
Faults::Held* Faults::hold(Leg leg, PortId at, const Carried& packet, Time delay) {
  if (held_.size() >= max_held || held_bytes_ >= max_held_bytes) {
    fabric_.lose(at, Loss::fault, packet);
    return nullptr;
  }
  const auto place = held_.emplace(held_.end(), *this, leg, at, packet);
  place->place = place;
  place->start(delay);
  return &*place;
}

Faults::Held::Held(Faults& owner, Leg where, PortId port, const Packet& held)
    : Timer(owner.fabric_.clock()), faults(owner), leg(where), at(port), packet(held) {
  faults.held_tids_.insert(held.mad.get(wire::mad::tid));
}

Faults::Held::Held(Faults& owner, Leg where, PortId port, const Burst& held)
    : Timer(owner.fabric_.clock()),
      faults(owner),
      leg(where),
      at(port),
      payload(held.payload.begin(), held.payload.end()),
      packet(held) {
  std::get<Burst>(packet).payload = payload;
  faults.held_bytes_ += payload.size();
}

void Faults::Held::on_expiry() {
  if (const auto holder = faults.mad_faults_.find(fault_id);
      holder != faults.mad_faults_.end() && holder->second.waiting == this)
    holder->second.waiting = nullptr;
  if (const auto* mad = std::get_if<Packet>(&packet)) {
    faults.held_tids_.erase(faults.held_tids_.find(mad->mad.get(wire::mad::tid)));
  }
  faults.held_bytes_ -= payload.size();
  std::visit([this](auto& each) { travel(faults.fabric_, leg, at, each); }, packet);
  faults.held_.erase(place);
}

Rate Faults::limit(PortId end, Rate rate) const {
  if (rate_limits_.empty()) return rate;
  for (const PortId either : {end, fabric_[end].peer}) {
    const auto found = rate_limits_.find(either);
    if (found == rate_limits_.end()) continue;
    rate.width = std::min(rate.width, found->second.width);
    rate.speed = std::min(rate.speed, found->second.speed);
  }
  return rate;
}

}  // namespace ibtwin::fabric
