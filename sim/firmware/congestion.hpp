// The congestion control agent (IBA vol. 1, A10.4). It keeps settings; no packet is ever marked.
#pragma once

#include "sim/fabric/fabric.hpp"

namespace ibtwin::firmware {

/// Takes a Get or Set. One with a wrong CC_Key is counted, and gets no answer.
fabric::Firmware::Verdict process_congestion(fabric::Fabric& fabric, fabric::Arrival& arrival);

}  // namespace ibtwin::firmware
