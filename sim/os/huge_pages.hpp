// Fewer page faults while a large fabric is built.
#pragma once

namespace ibtwin::os {

/// Asks for huge pages for the next 60 MiB of the heap. Faulting them in 4 KiB at a time takes a
/// quarter of a large file's loading. It has no effect unless malloc keeps freed memory, as the
/// command tells it to, and Linux has transparent huge pages.
void prefer_huge_pages();

}  // namespace ibtwin::os
