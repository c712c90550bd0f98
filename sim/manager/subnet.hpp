// A subnet as its master knows it from the last sweep.
#pragma once

#include "ibtwin/manager/lids.hpp"
#include "ibtwin/wire/sm_info.hpp"

namespace ibtwin::manager {

/// OpenSM's default, which saquery and osmtest assume. It is both the SM_Key and the SA's.
inline constexpr std::uint64_t sm_key = 1;

struct Subnet {
  fabric::Fabric& fabric;
  fabric::PortId sm_port;
  Reach reach;
  Lids lids;
  /// SMInfo's ActCount.
  std::uint32_t activity = 0;

  [[nodiscard]] wire::SmpData sm_info(bool with_key) const {
    wire::SmpData info;
    info.set(wire::sm_info::guid, fabric[sm_port].guid);
    info.set(wire::sm_info::sm_key, with_key ? sm_key : 0);
    info.set(wire::sm_info::activity, activity);
    info.set(wire::sm_info::state, wire::SmState::master);
    return info;
  }
};

}  // namespace ibtwin::manager
