#include "sim/host/mad/mad_port.hpp"

#include <set>

#include "sim/fabric/observer.hpp"
#include "sim/fabric/packets/forwarding.hpp"
#include "sim/host/cm/stack.hpp"
#include "sim/host/kernel.hpp"
#include "sim/host/mad/agent.hpp"
#include "sim/wire/rmpp.hpp"

namespace ibtwin::host {
namespace {

namespace mad = wire::mad;
using wire::MgmtClass;

constexpr unsigned max_class_version = 0x82;
constexpr unsigned max_ouis = 8;

bool is_well_formed(const Registration& wanted) {
  const MgmtClass kind = wanted.mgmt_class;
  if (wanted.rmpp_version > 1) return false;
  if (kind == MgmtClass::none) return !wanted.user_rmpp;
  return wanted.class_version <= max_class_version &&
         (kind <= MgmtClass::last_with_oui || kind == MgmtClass::directed) &&
         (!wire::has_oui(kind) || wanted.oui != 0) &&
         (wanted.rmpp_version == 0 || wire::rmpp::is_used_by(kind)) &&
         wire::is_subnet_class(kind) == (wanted.qp == QpNumber::smi);
}

bool passes_filter(const fabric::Packet& packet) {
  const MgmtClass kind = packet.mad.get(mad::mgmt_class);
  const bool wrong_for_cm = kind == MgmtClass::communication &&
                            packet.mad.get(mad::method) != wire::Method::send &&
                            packet.mad.get(mad::attribute) != wire::Attribute::class_port_info;
  return packet.mad.get(mad::base_version) == 1 && !wrong_for_cm &&
         wire::is_subnet_class(kind) == (packet.envelope.destination_qp == QpNumber::smi);
}

bool serves(const Registration& server, const wire::Mad& request) {
  return server.mgmt_class == request.get(mad::mgmt_class) &&
         server.class_version == request.get(mad::class_version) &&
         server.methods[raw(request.get(mad::method))] &&
         (!wire::has_oui(server.mgmt_class) || server.oui == request.get(mad::oui));
}

}  // namespace

std::uint32_t TidOwners::add(Agent& agent) {
  constexpr std::uint32_t highest = 0xff'ffff;
  do {
    last_ = last_ % highest + 1;
  } while (!agents_.emplace(last_, &agent).second);
  return last_;
}

Agent* TidOwners::find(std::uint32_t number) const {
  const auto found = agents_.find(number);
  return found == agents_.end() ? nullptr : found->second;
}

MadPort::MadPort(Kernel& kernel, fabric::PortId id, bool is_ethernet, TidOwners& tid_owners)
    : kernel_(kernel),
      fabric_(kernel.fabric()),
      id_(id),
      is_ethernet_(is_ethernet),
      tid_owners_(tid_owners) {}

std::errc MadPort::admit(const Registration& wanted) const {
  return is_well_formed(wanted) ? check_ownership(wanted) : std::errc::invalid_argument;
}

std::errc MadPort::check_ownership(const Registration& wanted) const {
  if (wanted.is_built_in) return ok;
  const bool has_oui = wire::has_oui(wanted.mgmt_class);
  std::set<std::uint32_t> other_ouis;
  for (const Agent* server : servers_) {
    const Registration& held = server->registration();
    if (held.is_built_in) continue;
    if (held.mgmt_class != wanted.mgmt_class || held.class_version != wanted.class_version)
      continue;
    if (has_oui && held.oui != wanted.oui) {
      other_ouis.insert(held.oui);
    } else if ((held.methods & wanted.methods).any()) {
      return std::errc::invalid_argument;
    }
  }
  return other_ouis.size() < max_ouis ? ok : std::errc::not_enough_memory;
}

std::uint32_t MadPort::add(Agent& agent) {
  const Registration& held = agent.registration();
  if (held.mgmt_class != MgmtClass::none &&
      (held.methods.any() || wire::has_oui(held.mgmt_class))) {
    servers_.insert(held.is_built_in ? servers_.begin() : servers_.end(), &agent);
  }
  return tid_owners_.add(agent);
}

void MadPort::remove(Agent& agent) {
  std::erase(servers_, &agent);
  tid_owners_.remove(agent.tid_high());
}

void MadPort::set_sm(bool is_sm) {
  is_sm_ = is_sm;
  fabric_[id_].show_sm(is_sm);
  fabric_.firmware().report({.kind = fabric::Incident::Kind::capabilities, .port = id_});
  fabric_.note_change();
}

void MadPort::transmit(const fabric::Packet& packet) {
  const fabric::Envelope& envelope = packet.envelope;
  // The adapter sends nothing under an unused entry of its P_Key table.
  if (partition_of(envelope.p_key) == 0) {
    fabric_.lose(id_, fabric::Loss::unused_p_key_index, packet);
    return;
  }
  if (!is_ethernet_) return fabric::transmit(fabric_, id_, packet);
  // No Ethernet is simulated, so such a port reaches only itself.
  if (envelope.destination_qp == QpNumber::gsi && envelope.global &&
      envelope.global->destination == port().gid(0)) {
    fabric_.accept(id_, port().number, 0, packet);
  } else {
    fabric_.lose(id_, fabric::Loss::ethernet, packet);
  }
}

void MadPort::reply(const fabric::Arrival& cause, const wire::Mad& mad) {
  if (!wire::is_directed(mad)) {
    return transmit({.envelope = return_envelope(fabric_, cause), .mad = mad});
  }
  fabric::Arrival answered = cause;
  answered.packet.mad = mad;
  fabric::answer(fabric_, answered);
}

void MadPort::handle_locally(const wire::Mad& smp, std::uint16_t p_key_index) {
  fabric::Arrival arrival{.port = id_,
                          .entry = port().number,
                          .p_key_index = p_key_index,
                          .packet = {.envelope = {.source = Lid::permissive,
                                                  .destination = Lid::permissive,
                                                  .origin = id_},
                                     .mad = smp},
                          .is_local = true};
  fabric_.finish(arrival, fabric_.process(arrival));
}

Agent* MadPort::find_agent(const wire::Mad& mad) const {
  if (wire::is_response(mad)) return tid_owners_.find(mad.get(mad::tid_high));
  for (Agent* server : servers_) {
    if (serves(server->registration(), mad)) return server;
  }
  return nullptr;
}

void MadPort::receive(const fabric::Arrival& arrival) {
  if (arrival.is_local) {
    Agent* receiver = find_agent(arrival.packet.mad);
    if (receiver == nullptr) return fabric_.refuse(arrival, fabric::Loss::nobody_registered);
    return receiver->hand_over(arrival);
  }
  if (!passes_filter(arrival.packet)) return fabric_.refuse(arrival, fabric::Loss::malformed);
  Agent* agent = find_agent(arrival.packet.mad);
  if (arrival.packet.mad.get(mad::mgmt_class) == MgmtClass::communication &&
      kernel_.cm().receive(arrival, agent != nullptr)) {
    return;
  }
  if (agent != nullptr) return agent->receive(arrival);
  fabric_.refuse(arrival, fabric::Loss::nobody_registered);
  if (!wire::is_get_or_set(arrival.packet.mad)) return;
  wire::Mad response = arrival.packet.mad;
  wire::make_response(response, wire::Status::unsupported_attribute);
  reply(arrival, response);
}

}  // namespace ibtwin::host
