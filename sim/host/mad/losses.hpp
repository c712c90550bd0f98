// Which lost requests are their sender's own doing.
#pragma once

#include <optional>

#include "sim/host/findings.hpp"
#include "sim/host/mad/mad_port.hpp"

namespace ibtwin::host {

/// Empty where the fabric is to blame, as with a pulled cable or an injected fault.
std::optional<Finding> finding_behind(const MadPort& sender, fabric::PortId at, fabric::Loss reason,
                                      const fabric::Packet& request);

}  // namespace ibtwin::host
