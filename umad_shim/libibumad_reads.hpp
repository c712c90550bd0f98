// libibumad reads about 145 attributes for each look at a port, most of them P_Keys, and recent
// versions look four times to open one. Making a memfd for each would take most of a short tool's
// time. The library only ever opens an attribute, reads it once and closes it, all in one function.
// So the value waits in the thread's memory, under a number that no descriptor can have.
#pragma once

#include <climits>
#include <span>

namespace shim {

/// Linux's highest descriptor is lower.
inline constexpr int held_value_fd = INT_MAX;

/// Whether that is an address of libibumad's code. Always false before glibc 2.35.
bool is_in_libibumad(void* address);

/// False if the value is too long, or the thread holds one already, as it may in a signal handler.
bool hold_value(std::span<const char> value);

/// As read and close do. They give a negated errno if the thread holds no value.
long read_held_value(void* buffer, std::size_t size);
long close_held_value();

}  // namespace shim
