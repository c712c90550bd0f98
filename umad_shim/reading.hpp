// Taking messages from a device file, and making its socket readable exactly when the file is.
#pragma once

#include "channel.hpp"

namespace shim {

/// No message has this size.
inline constexpr long nothing_yet = 0;

/// Gives a size, nothing_yet or a negated errno. ENODEV means that the device has gone.
long take_message(const Link& link, void* buffer, std::size_t room);
/// The same for a message that fits a slot, but it stays unread.
long peek_at_message(const Link& link, void* buffer, std::size_t room);

/// Whether a message is unread. It spins while the server carries out the file's posted writes,
/// which firmware answers at once. Any other message needs another program to run.
bool spin_for_message(const Link& link);

/// Waits until the server has carried out the file's posted writes. Call it before reporting that
/// there is nothing to read.
void finish_writes(const Link& link);

/// Call it before a wait in the kernel, which sees only the socket.
void update_socket(const Link& link);

}  // namespace shim
