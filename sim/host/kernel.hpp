// Linux's RDMA stack, for every host of a fabric.
#pragma once

#include <memory>
#include <unordered_map>

#include "sim/host/call_faults.hpp"
#include "sim/host/devices.hpp"
#include "sim/host/machine.hpp"
#include "sim/host/mad/mad_port.hpp"
#include "sim/host/sysfs/sysfs_state.hpp"

namespace ibtwin::host {

class Findings;
namespace cm {
class Stack;
}
namespace verbs {
class Stack;
}

/// Programs enter through DeviceFile and Sysfs, both of which it must outlive.
class Kernel final : public fabric::HostSide {
 public:
  /// Attaches itself to the fabric.
  Kernel(const topology::Topology& topology, const topology::Hosts& hosts, fabric::Fabric& fabric);
  ~Kernel() override;

  Machine machine;
  SysfsState sysfs_state;

  [[nodiscard]] const topology::Topology& topology() const { return topology_; }
  [[nodiscard]] fabric::Fabric& fabric() const { return fabric_; }
  [[nodiscard]] const topology::Hosts& hosts() const { return hosts_; }
  /// The N of umadN and issmN is the index.
  [[nodiscard]] std::vector<DevicePort> ports(HostId host) const;

  MadPort& mad_port(const DevicePort& port);
  void receive(const fabric::Arrival& arrival) override;
  void note_loss(fabric::PortId at, fabric::Loss reason, const fabric::Packet& packet) override;

  /// The agent that sent a request, or null if it is gone or firmware sent it.
  [[nodiscard]] Agent* sender_of(const fabric::Packet& request) const;

  [[nodiscard]] verbs::Stack& verbs() { return *verbs_; }
  [[nodiscard]] cm::Stack& cm() { return *cm_; }
  [[nodiscard]] CallFaults& call_faults() { return call_faults_; }
  [[nodiscard]] Findings& findings() { return *findings_; }
  /// Adds to the findings what programs that are still running have left undone for too long.
  void audit();

  /// Whether a request that nothing can answer any more times out at once.
  [[nodiscard]] bool skips_timeouts() const { return skips_timeouts_; }
  void skip_timeouts(bool skips) { skips_timeouts_ = skips; }

 private:
  MadPort& mad_port(fabric::PortId port);

  const topology::Topology& topology_;
  const topology::Hosts& hosts_;
  fabric::Fabric& fabric_;
  std::unique_ptr<Findings> findings_;
  CallFaults call_faults_;
  std::unique_ptr<verbs::Stack> verbs_;
  bool skips_timeouts_ = false;
  // Made at first use: on most hosts of a large fabric nothing ever runs.
  std::unordered_map<HostId, TidOwners> tid_owners_;
  std::unordered_map<fabric::PortId, MadPort> mad_ports_;
  /// Last, since it has agents on those ports.
  std::unique_ptr<cm::Stack> cm_;
};

}  // namespace ibtwin::host
