// Whether the switches of a fabric form a grid.
#pragma once

#include <array>
#include <optional>

#include "sim/topology/tiers.hpp"

namespace ibtwin::inspect {

using topology::Neighbours;

/// The sides of a mesh or torus whose switches are numbered row by row, if they form one.
std::optional<std::array<std::size_t, 3>> find_grid(const Neighbours& neighbours);

}  // namespace ibtwin::inspect
