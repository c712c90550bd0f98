// A fabric as an SVG picture.
#pragma once

#include <string>

#include "sim/topology/topology.hpp"

namespace ibtwin::inspect {

struct Scene;

/// It has no script, style sheet or id, so any number can be put inside a web page.
/// Nodes carry data-node, and lines and counts data-cables: indexes into the scene.
std::string draw_svg(const Scene& scene);
/// The cabling alone. Throws Error for more nodes than a picture holds.
std::string draw_svg(const topology::Topology& topology);

}  // namespace ibtwin::inspect
