#include "sim/fabric/faults.hpp"

#include <utility>

#include "sim/fabric/forwarding.hpp"
#include "sim/fabric/observer.hpp"
#include "sim/wire/rmpp.hpp"

namespace ibtwin::fabric {
namespace {

using Action = MadFault::Action;

/// Some 40 MB. Beyond this they are lost.
constexpr std::size_t max_held = 100'000;

bool selects(const MadFault& fault, const wire::Mad& mad) {
  const auto fits = [&](const auto& wanted, auto field) {
    return !wanted || *wanted == mad.get(field);
  };
  const bool is_any_smp = fault.mgmt_class == wire::MgmtClass::subnet && wire::is_directed(mad);
  return (is_any_smp || fits(fault.mgmt_class, wire::mad::mgmt_class)) &&
         fits(fault.attribute, wire::mad::attribute) && fits(fault.method, wire::mad::method);
}

bool acts_at_agents(const MadFault& fault) { return fault.action >= Action::silence; }

}  // namespace

const MadFault* Faults::find(unsigned id) const {
  const auto found = mad_faults_.find(id);
  return found == mad_faults_.end() ? nullptr : &found->second.fault;
}

bool Faults::strikes(MadFault& fault, const wire::Mad& mad) {
  if (fault.hits >= fault.max_hits || !selects(fault, mad)) return false;
  // The standard's distributions differ between libraries, and a seed must not.
  if (fault.probability < 1 && static_cast<double>(dice_() >> 11U) * 0x1p-53 >= fault.probability)
    return false;
  ++fault.hits;
  return true;
}

bool Faults::is_placed_at(const MadFault& fault, Leg leg, PortId at) const {
  if (acts_at_agents(fault)) return false;
  if (fault.link == PortId::none && !fault.node) return leg == Leg::start;
  const Port& port = fabric_[at];
  if (leg != Leg::link || port.peer == PortId::none) return false;
  return fault.node ? port.node == *fault.node : at == fault.link || port.peer == fault.link;
}

bool Faults::meet(Leg leg, PortId at, const Packet& packet) {
  for (auto& [id, active] : mad_faults_) {
    MadFault& fault = active.fault;
    if (!is_placed_at(fault, leg, at) || (packet.is_copy && fault.action == Action::duplicate))
      continue;
    if (active.waiting != nullptr && selects(fault, packet.mad)) {
      std::exchange(active.waiting, nullptr)->start(Time::zero());
      continue;
    }
    if (!strikes(fault, packet.mad)) continue;
    if (fault.action == Action::drop) {
      // To the receiver it is a packet with a bad CRC.
      if (leg == Leg::link) fabric_[at].counters.add(Counter::rcv_errors);
      fabric_.lose(at, Loss::fault, packet);
      return false;
    }
    Held* held = hold(leg, at, packet, fault.delay);
    if (fault.action == Action::reorder) active.waiting = held;
    if (fault.action != Action::duplicate) return false;
    if (held != nullptr) held->packet.is_copy = true;
  }
  return true;
}

const MadFault* Faults::at_agents(const Arrival& arrival) {
  const wire::Mad& mad = arrival.packet.mad;
  for (auto& [id, active] : mad_faults_) {
    MadFault& fault = active.fault;
    if (!acts_at_agents(fault) || (fault.node && *fault.node != fabric_[arrival.port].node))
      continue;
    const wire::Method method = mad.get(wire::mad::method);
    const bool wants_response =
        !wire::is_response(mad) && method != wire::Method::send && method != wire::Method::trap;
    // An RMPP ACK looks like a request, but is none.
    const bool is_rmpp_control =
        wire::rmpp::is_active(mad) && mad.get(wire::rmpp::type) != wire::rmpp::Type::data;
    if (fault.action == Action::respond && (!wants_response || is_rmpp_control)) continue;
    if (strikes(fault, mad)) return &fault;
  }
  return nullptr;
}

Faults::Held* Faults::hold(Leg leg, PortId at, const Packet& packet, Time delay) {
  if (held_.size() >= max_held) {
    fabric_.lose(at, Loss::fault, packet);
    return nullptr;
  }
  held_tids_.insert(packet.mad.get(wire::mad::tid));
  const auto place = held_.emplace(held_.end(), *this, leg, at, packet);
  place->place = place;
  place->start(delay);
  return &*place;
}

Faults::Held::Held(Faults& owner, Leg where, PortId port, const Packet& held)
    : Timer(owner.fabric_.clock()), faults(owner), leg(where), at(port), packet(held) {}

void Faults::Held::on_expiry() {
  for (auto& [id, active] : faults.mad_faults_) {
    if (active.waiting == this) active.waiting = nullptr;
  }
  faults.held_tids_.erase(faults.held_tids_.find(packet.mad.get(wire::mad::tid)));
  travel(faults.fabric_, leg, at, packet);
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
