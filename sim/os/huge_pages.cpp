#include "sim/os/huge_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace ibtwin::os {

void prefer_huge_pages() {
  // Larger blocks would be mapped by themselves, and not come from the heap.
  constexpr std::size_t size = std::size_t{30} << 20U;
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::array blocks{std::aligned_alloc(page, size), std::aligned_alloc(page, size)};
  for (void* block : blocks) {
    if (block != nullptr) madvise(block, size, MADV_HUGEPAGE);
    std::free(block);
  }
}

}  // namespace ibtwin::os
