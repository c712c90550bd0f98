// Forward error correction, which the two ends of a link agree on as they train.
#pragma once

#include <array>
#include <optional>

#include "sim/wire/port_info.hpp"
#include "sim/wire/rate.hpp"

namespace ibtwin::fabric {

/// For FDR, EDR, HDR and NDR in turn, a mask with bit N for mode N.
using FecMasks = std::array<std::uint16_t, wire::port_info_extended::speed_count>;

/// As Quantum-2 and ConnectX-7 report them.
inline constexpr FecMasks supported_fec{0x0003, 0x000d, 0x6018, 0x6018};

struct Fec {
  FecMasks enabled = supported_fec;
  wire::FecMode active = wire::FecMode::none;

  bool operator==(const Fec&) const = default;
};

/// Empty if the ends enable no common mode for that speed.
std::optional<wire::FecMode> negotiate(const Fec& one, const Fec& other, Speed speed);

}  // namespace ibtwin::fabric
