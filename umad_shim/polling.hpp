// Keeps programs that poll a completion queue from starving the simulator and each other.
#pragma once

namespace shim {

/// Notes where the rxe provider's code is. It has been loaded by the time that it opens a device.
void find_provider();
/// This thread has done more than poll.
void note_progress();

}  // namespace shim
