#include "ibtwin/host/kernel.hpp"

namespace ibtwin::host {

Kernel::Kernel(const topology::Topology& topology, const topology::Hosts& hosts,
               fabric::Fabric& fabric)
    : topology_(topology), hosts_(hosts), fabric_(fabric) {
  fabric.attach(*this);
}

std::vector<DevicePort> Kernel::ports(HostId host) const {
  return device_ports(topology_, fabric_, hosts_[host]);
}

MadPort& Kernel::mad_port(const DevicePort& port) { return mad_port(port.id); }

MadPort& Kernel::mad_port(fabric::PortId port) {
  if (const auto found = mad_ports_.find(port); found != mad_ports_.end()) return found->second;
  const topology::End end{fabric_[port].node, fabric_[port].number};
  TidOwners& owners = tid_owners_[hosts_.host_of(end.node)];
  return mad_ports_.try_emplace(port, fabric_, port, topology_.port(end).is_ethernet, owners)
      .first->second;
}

void Kernel::receive(const fabric::Arrival& arrival) { mad_port(arrival.port).receive(arrival); }

}  // namespace ibtwin::host
