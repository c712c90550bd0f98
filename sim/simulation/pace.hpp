// How simulated time moves.
#pragma once

#include <cstdint>

namespace ibtwin::simulation {

/// Whether simulated time follows the real clock, or moves only when a command says so.
enum class Pace : std::uint8_t { real, manual };

}  // namespace ibtwin::simulation
