// The shape that the switches of a fabric form: tiers, a grid, or neither.
#pragma once

#include <array>
#include <optional>
#include <vector>

namespace ibtwin::inspect {

/// For each switch, the others that it is cabled to, each once and in rising order.
using Neighbours = std::vector<std::vector<std::size_t>>;

/// Each switch's tier, with the leaves at 0, from how many adapters each has. Empty if the
/// switches form no tree: many leaves are cabled to each other, or there are too many tiers.
std::vector<unsigned> find_tiers(const Neighbours& neighbours,
                                 const std::vector<unsigned>& adapters);

/// The sides of a mesh or torus whose switches are numbered row by row, if they form one.
std::optional<std::array<std::size_t, 3>> find_grid(const Neighbours& neighbours);

}  // namespace ibtwin::inspect
