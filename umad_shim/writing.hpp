// Carrying a write to the server. It is either posted, or a call whose result the writer awaits.
#pragma once

#include <optional>

#include "channel.hpp"

namespace shim {

/// Puts a write that cannot fail into the ring: see protocol/posting.hpp. Empty for any other.
/// Otherwise 0, or the errno with which the doorbell failed.
std::optional<int> post_write(const Link& link, Bytes buffer);

/// Gives 0, or the errno that Linux would give, or ENODEV if the device has gone.
int call_write(const Link& link, Bytes buffer);

/// Makes sure that the server looks at the shared memory. Gives 0 or an errno.
int ring_doorbell(const Link& link);

}  // namespace shim
