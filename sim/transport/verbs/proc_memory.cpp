#include "sim/transport/verbs/proc_memory.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/uio.h>

#include <array>
#include <filesystem>

namespace ibtwin::transport {

std::shared_ptr<ProcMemory> ProcMemory::behind(int descriptor) {
  struct statfs system {};
  std::error_code failed;
  const auto path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), failed);
  if (path.filename() != "mem" || fstatfs(descriptor, &system) < 0 ||
      system.f_type != PROC_SUPER_MAGIC) {
    return nullptr;
  }
  os::Descriptor copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  return copy ? std::make_shared<ProcMemory>(std::move(copy)) : nullptr;
}

bool ProcMemory::read(std::uint64_t address, host::verbs::WritableBytes into) {
  return pread(*file_, into.data(), into.size(), static_cast<off_t>(address)) == std::ssize(into);
}

bool ProcMemory::write(std::uint64_t address, host::Bytes from) {
  // A processor may store the cache lines of one copy in any order, so the last is a copy of its
  // own.
  constexpr std::size_t line = 64;
  const std::size_t tail =
      std::min<std::size_t>(from.size(), (address + from.size() - 1) % line + 1);
  auto* start = const_cast<std::uint8_t*>(from.data());
  const std::array<iovec, 2> parts{
      {{start, from.size() - tail}, {start + from.size() - tail, tail}}};
  return pwritev(*file_, parts.data(), parts.size(), static_cast<off_t>(address)) ==
         std::ssize(from);
}

}  // namespace ibtwin::transport
