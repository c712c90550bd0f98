// Moves bytes from and to programs' memory, with few system calls for a run of small messages.
#pragma once

#include <array>
#include <vector>

#include "sim/host/verbs/client.hpp"

namespace ibtwin::host::verbs {

/// Within a batch it does what adapters do on their bus. It fetches the payload of requests that
/// are posted already ahead of their turn, and it lets writes wait until something could show that
/// they are missing: a read, a completion, or the end of the batch.
class Copier {
 public:
  /// The addresses of a region in its process.
  struct Bounds {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  /// No work request may be accepted, and no region deregistered, until the batch has ended.
  void begin_batch() { is_batching_ = true; }
  void end_batch();
  void flush_writes();

  bool read(ProcessMemory& memory, std::uint64_t address, WritableBytes into);
  /// It may read more, but only within the region.
  bool read_payload(ProcessMemory& memory, Bounds region, std::uint64_t address,
                    WritableBytes into);
  bool write(ProcessMemory& memory, std::uint64_t address, Bytes from);

 private:
  static constexpr std::uint64_t page_size = 4096;

  [[nodiscard]] bool is_small(std::uint64_t address, std::size_t size) const;

  bool is_batching_ = false;

  const ProcessMemory* fetched_from_ = nullptr;
  Bounds fetched_;
  std::array<std::uint8_t, page_size> fetched_bytes_{};

  /// The first write to a page never waits, so a missing page fails the request that names it.
  ProcessMemory* written_to_ = nullptr;
  std::uint64_t written_page_ = 0;
  std::vector<ProcessMemory::Piece> waiting_;
  std::array<std::uint8_t, 2 * page_size> waiting_bytes_{};
  std::size_t waiting_size_ = 0;
};

}  // namespace ibtwin::host::verbs
