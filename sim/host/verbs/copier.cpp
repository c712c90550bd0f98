#include "sim/host/verbs/copier.hpp"

#include <algorithm>

namespace ibtwin::host::verbs {

void Copier::end_batch() {
  flush_writes();
  is_batching_ = false;
  fetched_from_ = written_to_ = nullptr;
}

void Copier::flush_writes() {
  if (waiting_.empty()) return;
  written_to_->write_more(waiting_);
  waiting_.clear();
  waiting_size_ = 0;
}

bool Copier::is_small(std::uint64_t address, std::size_t size) const {
  return is_batching_ && size <= page_size / 4 && address % page_size + size <= page_size;
}

bool Copier::read(ProcessMemory& memory, std::uint64_t address, WritableBytes into) {
  flush_writes();
  return memory.read(address, into);
}

bool Copier::read_payload(ProcessMemory& memory, Bounds region, std::uint64_t address,
                          WritableBytes into) {
  if (!is_small(address, into.size())) return read(memory, address, into);
  if (fetched_from_ != &memory || address < fetched_.start ||
      address + into.size() > fetched_.end) {
    const std::uint64_t page = address - address % page_size;
    fetched_ = {.start = std::max(page, region.start),
                .end = std::min(page + page_size, region.end)};
    const auto room = WritableBytes(fetched_bytes_).first(fetched_.end - fetched_.start);
    fetched_from_ = read(memory, fetched_.start, room) ? &memory : nullptr;
    if (fetched_from_ == nullptr) return false;
  }
  std::copy_n(fetched_bytes_.data() + (address - fetched_.start), into.size(), into.data());
  return true;
}

bool Copier::write(ProcessMemory& memory, std::uint64_t address, Bytes from) {
  // A fenced request sends what an earlier read has brought.
  if (fetched_from_ == &memory) fetched_from_ = nullptr;
  const bool may_wait = is_small(address, from.size());
  if (may_wait && written_to_ == &memory && written_page_ == address / page_size &&
      waiting_size_ + from.size() <= waiting_bytes_.size()) {
    const auto kept = WritableBytes(waiting_bytes_).subspan(waiting_size_, from.size());
    std::ranges::copy(from, kept.begin());
    waiting_size_ += from.size();
    waiting_.push_back({.address = address, .bytes = kept});
    return true;
  }
  flush_writes();
  const bool is_written = memory.write(address, from);
  written_to_ = is_written && may_wait ? &memory : nullptr;
  written_page_ = address / page_size;
  return is_written;
}

}  // namespace ibtwin::host::verbs
