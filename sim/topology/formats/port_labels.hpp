// Ports as a front panel and NVIDIA's tools name them.
#pragma once

#include <optional>
#include <string_view>

#include "sim/wire/ids.hpp"

namespace ibtwin::topology {

/// The port that a label stands for, if the label alone tells:
///
///     7           itself
///     7/2         PORT/SPLIT of a Quantum switch
///     1/7/2       ASIC/CAGE/PORT of a Quantum-2, and 1/7/2/1 with SPLIT
///     sw7p2       CAGE and PORT of a Quantum-3
///     B23D0F0/1/2 an adapter's PCI address, with the port last
std::optional<PortNumber> port_of_label(std::string_view label);

}  // namespace ibtwin::topology
