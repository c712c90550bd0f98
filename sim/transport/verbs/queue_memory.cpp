#include "sim/transport/verbs/queue_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

namespace ibtwin::transport {

QueueMemory::QueueMemory(const std::string& name)
    : memfd_(memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  // Without the seals a program could shrink the file, and the server would die of SIGBUS.
  if (!memfd_ || ftruncate(*memfd_, capacity) < 0 ||
      fcntl(*memfd_, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0) {
    os::fail_with_errno("cannot make the memory for queues");
  }
}

QueueMemory::~QueueMemory() {
  for (const auto mapping : mappings_) munmap(mapping.data(), mapping.size());
}

std::optional<QueueMemory::Block> QueueMemory::allocate(std::uint32_t size) {
  static const auto page = static_cast<std::uint32_t>(sysconf(_SC_PAGESIZE));
  size = (size + page - 1) / page * page;
  if (std::vector<Block>& spare = released_[size]; !spare.empty()) {
    const Block block = spare.back();
    spare.pop_back();
    return block;
  }
  if (unused_.size() < size && !map_more(size)) return std::nullopt;
  const Block block{.data = unused_.data(), .offset = end_ - unused_.size(), .size = size};
  unused_ = unused_.subspan(size);
  return block;
}

bool QueueMemory::map_more(std::uint64_t size) {
  constexpr std::uint64_t least = 4U << 20U;
  if (size > capacity - end_) return false;
  size = std::min(std::max({size, least, end_}), capacity - end_);
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, *memfd_, static_cast<off_t>(end_));
  if (start == MAP_FAILED) return false;
  unused_ = mappings_.emplace_back(static_cast<std::uint8_t*>(start), size);
  end_ += size;
  return true;
}

void QueueMemory::release(const Block& block) {
  if (keeps_blocks_) return;
  // This frees the pages, and they read as zeros again.
  if (fallocate(*memfd_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                static_cast<off_t>(block.offset), block.size) == 0) {
    released_[block.size].push_back(block);
  }
}

}  // namespace ibtwin::transport
