// Which lost requests are their sender's own doing.
#pragma once

#include <optional>

#include "ibtwin/host/mad_port.hpp"
#include "ibtwin/host/mishaps.hpp"

namespace ibtwin::host {

/// Empty where the fabric is to blame, as with a pulled cable or an injected fault.
std::optional<Mishap> mishap_behind(const MadPort& sender, fabric::PortId at, fabric::Loss reason,
                                    const fabric::Packet& request);

}  // namespace ibtwin::host
