// A program's memory, through the /proc/self/mem that it has opened and passed on.
#pragma once

#include <memory>

#include "sim/host/verbs/client.hpp"
#include "sim/os/descriptor.hpp"

namespace ibtwin::transport {

/// Such a descriptor needs no right to trace the program, works while that is stopped, and reaches
/// nothing once it has ended or called exec.
class ProcMemory final : public host::verbs::ProcessMemory {
 public:
  /// Null unless the descriptor is of such a file. Reading any other might wait for ever.
  static std::shared_ptr<ProcMemory> behind(int descriptor);
  explicit ProcMemory(os::Descriptor file) : file_(std::move(file)) {}

  bool read(std::uint64_t address, host::verbs::WritableBytes into) override;
  bool write(std::uint64_t address, host::Bytes from) override;

 private:
  os::Descriptor file_;
};

}  // namespace ibtwin::transport
