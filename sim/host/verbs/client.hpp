// What the verbs need of a program's process. The transport supplies the real things.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "sim/host/device_file.hpp"

namespace ibtwin::host::verbs {

using WritableBytes = std::span<std::uint8_t>;

/// One process's address space. Only MemoryKeys uses it, and only within registered regions.
/// The calls give false if a page is missing or the process has gone.
class ProcessMemory {
 public:
  struct Piece {
    std::uint64_t address = 0;
    Bytes bytes;
  };

  virtual ~ProcessMemory() = default;
  virtual bool read(std::uint64_t address, WritableBytes into) = 0;
  /// The last bytes become visible last, since programs poll them.
  virtual bool write(std::uint64_t address, Bytes from) = 0;
  /// In their order, and only to a page that write() has just reached.
  virtual void write_more(std::span<const Piece> pieces) {
    for (const Piece& piece : pieces) write(piece.address, piece.bytes);
  }
};

/// The memory that a program gets by mapping its uverbs file. It may change any byte at any time.
class SharedMemory {
 public:
  struct Block {
    std::uint8_t* data = nullptr;
    /// What the program passes to mmap.
    std::uint64_t offset = 0;
    std::uint32_t size = 0;
  };

  virtual ~SharedMemory() = default;
  /// Whole pages, filled with zeros.
  virtual std::optional<Block> allocate(std::uint32_t size) = 0;
  virtual void release(const Block& block) = 0;
  /// Whether a POST_SEND for this QP is sure to succeed, so that nobody need wait for its result.
  virtual void allow_doorbell(std::uint32_t qp_handle, bool is_allowed) = 0;
};

/// A descriptor from which a program reads events. Each starts with the program's own 64-bit name
/// for its subject, and all of one channel have the same size.
class EventChannel {
 public:
  virtual ~EventChannel() = default;
  /// What stands for the descriptor in commands. Never negative.
  [[nodiscard]] virtual std::int32_t id() const = 0;
  /// False if there is no room.
  virtual bool push(Bytes event) = 0;
  /// Takes back the unread events about that subject, and gives their number.
  virtual std::uint32_t withdraw(std::uint64_t subject, std::size_t event_size) = 0;
  /// Whether the program has closed it.
  [[nodiscard]] virtual bool is_closed() const = 0;
};

/// The program's end of one open uverbs file. A command may come with a descriptor, which these
/// turn into what it stands for. They give null if it is missing or of the wrong kind.
class Client : public SharedMemory {
 public:
  /// For REG_MR: the memory of the calling process, which after a fork need not be the opener. The
  /// program sends none if the region's pages lack the rights that it asks for.
  virtual std::shared_ptr<ProcessMemory> memory_behind(int descriptor) = 0;
  /// For GET_CONTEXT and CREATE_COMP_CHANNEL. The program puts the number of its own end into the
  /// response.
  virtual std::unique_ptr<EventChannel> channel_behind(int descriptor) = 0;
};

}  // namespace ibtwin::host::verbs
