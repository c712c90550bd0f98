// The memfd that holds the queues of one uverbs file.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/host/verbs/client.hpp"
#include "sim/os/descriptor.hpp"

namespace ibtwin::transport {

/// Only the pages that are in use take memory. The server maps the file in large pieces, since a
/// process may have only some 65,000 mappings.
class QueueMemory {
 public:
  using Block = host::verbs::SharedMemory::Block;

  static constexpr std::uint64_t capacity = std::uint64_t{16} << 30U;

  /// Throws Error.
  explicit QueueMemory(const std::string& name);
  QueueMemory(const QueueMemory&) = delete;
  QueueMemory& operator=(const QueueMemory&) = delete;
  ~QueueMemory();

  [[nodiscard]] int memfd() const { return *memfd_; }
  /// The first block has the offset 0.
  std::optional<Block> allocate(std::uint32_t size);
  void release(const Block& block);
  /// Blocks keep their contents from now on, since a program goes on polling after its device has
  /// gone.
  void stop_releasing() { keeps_blocks_ = true; }

 private:
  bool map_more(std::uint64_t size);

  os::Descriptor memfd_;
  std::vector<std::span<std::uint8_t>> mappings_;
  /// The end of the last mapping, in the file, and the part of it that has never been given out.
  std::uint64_t end_ = 0;
  std::span<std::uint8_t> unused_;
  /// Queues come in few sizes, so a released block waits for another of its own.
  std::map<std::uint32_t, std::vector<Block>> released_;
  bool keeps_blocks_ = false;
};

}  // namespace ibtwin::transport
