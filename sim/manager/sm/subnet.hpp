// A subnet as its master knows it from the last sweep.
#pragma once

#include <unordered_map>

#include "sim/manager/routing/routing.hpp"
#include "sim/manager/sm/lids.hpp"
#include "sim/wire/sm_info.hpp"

namespace ibtwin::manager {

/// OpenSM's default, which saquery and osmtest assume. It is both the SM_Key and the SA's.
inline constexpr std::uint64_t sm_key = 1;

struct Subnet {
  fabric::Fabric& fabric;
  fabric::PortId sm_port;
  Discovered found;
  Lids lids;
  Routing routing{fabric};
  /// SMInfo's ActCount.
  std::uint32_t activity = 0;

  /// With alias GUIDs. Of ports that share a GUID, the first has it.
  std::unordered_map<Guid, fabric::PortId> by_guid;
  bool has_shared_guids = false;

  void index_guids();
  /// Enters or removes one port that still has the LIDs that it was assigned, and its GUIDs.
  void add(fabric::PortId end_port);
  void remove(fabric::PortId end_port);
  /// None if no port has it.
  [[nodiscard]] fabric::PortId find(Guid guid) const;
  /// The prefix must be the subnet's or the link-local one.
  [[nodiscard]] fabric::PortId find(const Gid& gid) const;
  [[nodiscard]] bool contains(fabric::PortId end_port) const;
  [[nodiscard]] std::uint64_t prefix() const { return fabric[sm_port].gid(0).prefix; }
  [[nodiscard]] bool is_local(const Gid& gid) const {
    return gid.prefix == prefix() || gid.prefix == default_subnet_prefix;
  }
  [[nodiscard]] wire::SmpData sm_info(bool with_key) const;
};

}  // namespace ibtwin::manager
