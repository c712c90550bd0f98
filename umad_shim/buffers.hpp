// Whether a program's buffer can be copied. Linux answers a bad one with EFAULT, not a signal.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shim {

// Both take at most a page. A page is asked about once in a term of trust, or always without one.
bool can_read(const void* buffer, std::size_t size, std::int64_t term);
/// May change the bytes.
bool can_overwrite(void* buffer, std::size_t size, std::int64_t term);

/// After memory may have been unmapped or protected.
void forget_pages();

}  // namespace shim
