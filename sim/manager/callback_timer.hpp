// The timer that all parts of the manager use.
#pragma once

#include "sim/fabric/callback_timer.hpp"

namespace ibtwin::manager {

using fabric::CallbackTimer;

}  // namespace ibtwin::manager
