// Fewer page faults while a large fabric is built. They would take a third of its loading.
#pragma once

namespace ibtwin::os {

/// Makes malloc keep freed memory for reuse. This is a choice for the whole process, so only the
/// command makes it, and does so before it has threads.
void keep_freed_memory();

/// Asks for huge pages for the next 60 MiB of the heap. It has no effect without the call above, or
/// where Linux has no transparent huge pages.
void prefer_huge_pages();

}  // namespace ibtwin::os
