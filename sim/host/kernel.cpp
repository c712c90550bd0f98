#include "sim/host/kernel.hpp"

#include "sim/host/cm/stack.hpp"
#include "sim/host/mad/agent.hpp"
#include "sim/host/mad/losses.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::host {

Kernel::Kernel(const topology::Topology& topology, const topology::Hosts& hosts,
               fabric::Fabric& fabric)
    : topology_(topology),
      hosts_(hosts),
      fabric_(fabric),
      findings_(std::make_unique<Findings>()),
      verbs_(std::make_unique<verbs::Stack>(topology, hosts, fabric, *findings_, call_faults_)),
      cm_(std::make_unique<cm::Stack>(*this)) {
  fabric.attach(*this);
  verbs_->watch_ports([this](fabric::PortId port, bool must_reregister) {
    cm_->note_port_change(port, must_reregister);
  });
}

Kernel::~Kernel() = default;

std::vector<DevicePort> Kernel::ports(HostId host) const {
  return device_ports(topology_, fabric_, hosts_[host]);
}

MadPort& Kernel::mad_port(const DevicePort& port) { return mad_port(port.id); }

MadPort& Kernel::mad_port(fabric::PortId port) {
  if (const auto found = mad_ports_.find(port); found != mad_ports_.end()) return found->second;
  const topology::End end{fabric_[port].node, fabric_[port].number};
  TidOwners& owners = tid_owners_[hosts_.host_of(end.node)];
  return mad_ports_.try_emplace(port, *this, port, topology_.port(end).is_ethernet, owners)
      .first->second;
}

void Kernel::receive(const fabric::Arrival& arrival) { mad_port(arrival.port).receive(arrival); }

Agent* Kernel::sender_of(const fabric::Packet& request) const {
  const auto port = mad_ports_.find(request.envelope.origin);
  if (port == mad_ports_.end()) return nullptr;
  return port->second.tid_owners().find(request.mad.get(wire::mad::tid_high));
}

void Kernel::note_loss(fabric::PortId at, fabric::Loss reason, const fabric::Packet& packet) {
  cm_->note_loss(at, reason, packet);
  if (wire::is_response(packet.mad)) return;
  Agent* sender = sender_of(packet);
  if (sender == nullptr) return;
  if (const auto finding = finding_behind(sender->port(), at, reason, packet))
    sender->note(*finding);
}

void Kernel::audit() {
  for (const auto& [host, owners] : tid_owners_) {
    for (const auto& [number, agent] : owners.all()) agent->audit();
  }
}

}  // namespace ibtwin::host
