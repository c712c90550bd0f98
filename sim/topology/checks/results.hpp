// What `ibtwin topo diff` and `ibtwin topo check` print with --json. Nodes go by their labels.
#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "sim/topology/checks/diff.hpp"

namespace ibtwin::topology {

nlohmann::ordered_json diff_as_json(const Diff& diff, const NamedTopology& old,
                                    const NamedTopology& fresh);

/// The keys of check_as_json's lists.
inline constexpr std::array<std::string_view, 4> check_names{"slow_links", "wrong_rail",
                                                             "uneven_uplinks", "mixed_firmware"};

/// Also has `not_checked`: for each check that this topology does not allow, the reason.
nlohmann::ordered_json check_as_json(const Topology& topology, const Hosts& hosts);

}  // namespace ibtwin::topology
