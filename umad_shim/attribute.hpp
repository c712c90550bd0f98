// Files under /sys/class/infiniband*. An open one is a memfd that holds the latest value.
#pragma once

#include "identity.hpp"

namespace shim {

/// `path` passes through no link. Gives a descriptor or a negated errno. `caller` is the address of
/// the code that opens it, if that is known: see libibumad_reads.hpp.
long open_attribute(const char* path, int flags, void* caller);

/// Whether the server's cache has a value for that path, which spares the look into the tree.
bool is_cached_attribute(const char* path);

/// True once, for an attribute that this thread has just opened and whose value has not changed.
/// Had the number become a foreign file's in between, libc's read would be right all the same.
bool take_fresh_attribute(int fd);

/// As sysfs does for a read at offset 0, gets the value again. Gives 0 or a negated errno.
long refresh_attribute(int fd, const Identity& identity);

}  // namespace shim
