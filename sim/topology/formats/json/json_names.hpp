// The spellings that the JSON reader and writer share.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

inline constexpr std::array json_types{NodeType::adapter, NodeType::switch_node, NodeType::router};
inline constexpr std::array json_widths{Width::x1, Width::x2, Width::x4, Width::x8, Width::x12};
inline constexpr std::array json_speeds{Speed::sdr,   Speed::ddr, Speed::qdr,
                                        Speed::fdr10, Speed::fdr, Speed::edr,
                                        Speed::hdr,   Speed::ndr, Speed::xdr};

inline std::string json_name(NodeType type) {
  return std::array{"adapter", "switch", "router"}[raw(type) - 1U];
}
inline std::string json_name(Width width) { return std::to_string(lanes(width)) + 'x'; }
inline std::string json_name(Speed speed) { return std::string(name(speed)); }

}  // namespace ibtwin::topology
