// Taking messages from a umad file, and waiting for them.
#pragma once

#include "channel.hpp"

namespace shim {

/// No message has this size.
inline constexpr long nothing_yet = 0;

/// Gives a size, nothing_yet or a negated errno. ENODEV means that the device has gone.
long take_message(const Link& link, void* buffer, std::size_t room);

/// Whether a message is there once the file's writes have settled, as firmware's answers are. Any
/// other needs another program to run, perhaps on this core.
bool spin_for_message(const Link& link);

enum class Readiness : std::uint8_t { readable, interrupted, ask_kernel };

/// For an attended file. Waits for as long as that is worth it, and takes the time from `patience`,
/// which is in nanoseconds.
Readiness await_on_ring(const Link& link, std::int64_t& patience);
/// The same for any file. After ask_kernel the socket shows the rest.
Readiness await_message(const Link& link, std::int64_t& patience);

/// Makes the socket readable whenever the file is, for a wait in the kernel.
void use_socket(const Link& link);

}  // namespace shim
