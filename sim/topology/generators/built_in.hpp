// The files of topologies/, compiled in.
#pragma once

#include <span>
#include <string_view>

namespace ibtwin::topology {

struct BuiltIn {
  std::string_view name;
  std::string_view net_file;
};

inline constexpr std::string_view default_built_in = "small-fat-tree";

std::span<const BuiltIn> built_ins();

}  // namespace ibtwin::topology
