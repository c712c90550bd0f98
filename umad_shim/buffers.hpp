// Whether a program's buffer can be copied. Linux answers a bad one with EFAULT, not a signal.
#pragma once

#include <cstddef>

namespace shim {

// Both take at most a page. `is_busy` says that MADs follow each other within microseconds.
bool can_read(const void* buffer, std::size_t size, bool is_busy);
/// May change the bytes.
bool can_overwrite(void* buffer, std::size_t size, bool is_busy);

}  // namespace shim
