// A queue in memory that is shared with rdma-core's rxe provider: Linux's struct rxe_queue_buf.
#pragma once

#include <atomic>
#include <cstdint>

#include "sim/host/verbs/client.hpp"

namespace ibtwin::host::verbs {

/// Tells the provider what to map: Linux's struct mminfo.
struct MappingInfo {
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t padding = 0;
};

/// The program may write anything anywhere in it. So sizes are kept here, and every index that is
/// read from it is cut to size.
class Ring {
 public:
  /// Throws Refusal if there is no memory.
  Ring(SharedMemory& memory, std::uint32_t min_entries, std::size_t entry_size);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { memory_.release(block_); }

  [[nodiscard]] MappingInfo mapping() const {
    return {.offset = block_.offset, .size = block_.size};
  }
  /// One slot always stays empty.
  [[nodiscard]] std::uint32_t capacity() const { return mask_; }
  [[nodiscard]] std::uint32_t slot_size() const { return 1U << shift_; }
  [[nodiscard]] WritableBytes slot(std::uint32_t index) const {
    return {block_.data + header_size + (std::size_t{index & mask_} << shift_), slot_size()};
  }
  [[nodiscard]] std::uint32_t after(std::uint32_t index) const { return (index + 1) & mask_; }
  [[nodiscard]] std::uint32_t distance(std::uint32_t from, std::uint32_t to) const {
    return (to - from) & mask_;
  }

  [[nodiscard]] std::uint32_t producer() const { return load(producer_offset); }
  [[nodiscard]] std::uint32_t consumer() const { return load(consumer_offset); }
  void set_producer(std::uint32_t index) { store(producer_offset, index); }
  void set_consumer(std::uint32_t index) { store(consumer_offset, index); }

 private:
  static constexpr std::size_t shift_offset = 0;
  static constexpr std::size_t mask_offset = 4;
  static constexpr std::size_t producer_offset = 128;
  static constexpr std::size_t consumer_offset = 256;
  static constexpr std::size_t header_size = 384;

  [[nodiscard]] std::atomic_ref<std::uint32_t> word(std::size_t offset) const {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(block_.data + offset));
  }
  [[nodiscard]] std::uint32_t load(std::size_t offset) const {
    return word(offset).load(std::memory_order_acquire) & mask_;
  }
  void store(std::size_t offset, std::uint32_t value) {
    word(offset).store(value, std::memory_order_release);
  }

  SharedMemory& memory_;
  SharedMemory::Block block_;
  std::uint32_t shift_;
  std::uint32_t mask_;
};

}  // namespace ibtwin::host::verbs
