// Files under /sys/class/infiniband*. An open one is a memfd that holds the latest value.
#pragma once

#include "identity.hpp"

namespace shim {

/// `path` passes through no link. Gives a descriptor or a negated errno.
long open_attribute(const char* path, int flags);

/// As sysfs does for a read at offset 0, asks for the value again. Gives 0 or a negated errno.
long refresh_attribute(int fd, const Identity& identity);

}  // namespace shim
