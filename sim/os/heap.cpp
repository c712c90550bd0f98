#include "sim/os/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace ibtwin::os {
namespace {

bool keeps_freed_memory = false;

}  // namespace

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // The server gives memory back when clients leave, which works in full only in the first arena.
  mallopt(M_ARENA_MAX, 1);
  keeps_freed_memory = true;
}

void prefer_huge_pages() {
  if (!keeps_freed_memory) return;
  constexpr std::size_t size = std::size_t{60} << 20U;
  constexpr int default_mmap_max = 65'536;
  // A block of this size would otherwise be mapped by itself, and not come from the heap.
  mallopt(M_MMAP_MAX, 0);
  void* block = std::aligned_alloc(getpagesize(), size);
  mallopt(M_MMAP_MAX, default_mmap_max);
  if (block != nullptr) madvise(block, size, MADV_HUGEPAGE);
  std::free(block);
}

}  // namespace ibtwin::os
