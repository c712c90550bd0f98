// A program's memory, through the /proc/self/mem that it has opened and passed on.
#pragma once

#include <sys/types.h>

#include <memory>

#include "sim/host/verbs/client.hpp"
#include "sim/os/descriptor.hpp"

namespace ibtwin::transport {

/// Such a descriptor needs no right to trace the program, works while that is stopped, and reaches
/// nothing once it has ended or called exec.
///
/// process_vm_readv and process_vm_writev copy twice as fast, and take many pieces at once. But
/// they go by the PID, which may stand for another address space by now, and Linux may forbid them.
/// So they only continue a copy that the descriptor has begun, and it makes up for any that fails.
class ProcMemory final : public host::verbs::ProcessMemory {
 public:
  /// Null unless the descriptor is of such a file. Reading any other might wait for ever.
  static std::shared_ptr<ProcMemory> behind(int descriptor);
  /// The PID is 0 if it is unknown.
  ProcMemory(os::Descriptor file, pid_t pid) : file_(std::move(file)), pid_(pid) {}

  bool read(std::uint64_t address, host::verbs::WritableBytes into) override;
  bool write(std::uint64_t address, host::Bytes from) override;
  void write_more(std::span<const Piece> pieces) override;

 private:
  bool write_to_file(std::uint64_t address, host::Bytes from);
  bool write_by_pid(std::span<const Piece> pieces);
  bool is_complete(ssize_t result, std::size_t size);

  os::Descriptor file_;
  pid_t pid_;
};

}  // namespace ibtwin::transport
