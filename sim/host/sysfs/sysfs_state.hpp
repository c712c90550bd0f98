// What faults and programs have changed in the hosts' sysfs, apart from the fabric itself.
#pragma once

#include <map>
#include <set>
#include <string>

#include "sim/fabric/packet.hpp"
#include "sim/topology/device_model.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::host {

struct ChosenFile {
  HostId host{};
  /// How its path ends, from a slash on.
  std::string file;
  std::string bytes;
  /// Whether it is added to the folders that its path fits, where they lack it.
  bool is_created = false;

  bool operator==(const ChosenFile&) const = default;
};

/// A Sysfs takes in the first three when it is made.
struct SysfsState {
  /// By the number of their fault. The latest for a file counts.
  std::map<unsigned, ChosenFile> chosen_files;
  std::map<NodeId, topology::PcieLink> pcie_limits;
  /// Hosts on which a counter whose query fails reads "N/A (no PMA)".
  std::set<HostId> with_no_pma_text;
  /// What programs have written to hw_counters/lifespan.
  std::map<fabric::PortId, unsigned> lifespans;
};

}  // namespace ibtwin::host
