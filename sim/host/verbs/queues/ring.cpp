#include "sim/host/verbs/queues/ring.hpp"

#include <algorithm>
#include <bit>

#include "sim/host/verbs/finding.hpp"

namespace ibtwin::host::verbs {

Ring::Ring(SharedMemory& memory, std::uint32_t min_entries, std::size_t entry_size)
    : memory_(memory),
      shift_(std::bit_width(entry_size - 1)),
      mask_(std::bit_ceil(std::max(min_entries, 1U) + 1) - 1) {
  const auto size = static_cast<std::uint32_t>(header_size + ((mask_ + 1) << shift_));
  const auto block = memory.allocate(size);
  if (!block) {
    refuse(std::errc::not_enough_memory, "the context has no room for another queue of {} bytes",
           size);
  }
  block_ = *block;
  store(shift_offset, shift_);
  store(mask_offset, mask_);
}

}  // namespace ibtwin::host::verbs
