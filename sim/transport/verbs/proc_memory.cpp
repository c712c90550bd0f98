#include "sim/transport/verbs/proc_memory.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>

#include <array>
#include <boost/container/small_vector.hpp>
#include <charconv>
#include <filesystem>

namespace ibtwin::transport {
namespace {

/// From here on the faster copy is worth a second system call.
constexpr std::size_t long_copy = std::size_t{16} << 10U;

/// 0 unless the path leads us to the same file, which in another PID namespace it does not.
pid_t owner_of(int descriptor, const std::filesystem::path& path) {
  struct stat passed {};
  struct stat named {};
  std::error_code failed;
  if (std::filesystem::read_symlink("/proc/self", failed) != std::to_string(getpid()) ||
      path.parent_path().parent_path() != "/proc" || fstat(descriptor, &passed) < 0 ||
      stat(path.c_str(), &named) < 0 || passed.st_dev != named.st_dev ||
      passed.st_ino != named.st_ino) {
    return 0;
  }
  const std::string number = path.parent_path().filename();
  pid_t pid = 0;
  std::from_chars(number.data(), number.data() + number.size(), pid);
  return pid;
}

iovec part_here(host::Bytes bytes) {
  return {const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
}

iovec part_there(std::uint64_t address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(*-no-int-to-ptr)
}

/// A processor may store the cache lines of one copy in any order, so the last is a copy of its
/// own. This gives the size of what comes before it.
std::size_t before_last_line(std::uint64_t address, std::size_t size) {
  constexpr std::size_t line = 64;
  return size - std::min<std::size_t>(size, (address + size - 1) % line + 1);
}

}  // namespace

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
  return copy ? std::make_shared<ProcMemory>(std::move(copy), owner_of(descriptor, path)) : nullptr;
}

bool ProcMemory::read(std::uint64_t address, host::verbs::WritableBytes into) {
  const auto read_from_file = [&](std::size_t size) {
    return pread(*file_, into.data(), size, static_cast<off_t>(address)) ==
           static_cast<ssize_t>(size);
  };
  if (pid_ != 0 && into.size() >= long_copy) {
    if (!read_from_file(1)) return false;
    const iovec here = part_here(into);
    const iovec there = part_there(address, into.size());
    if (is_complete(process_vm_readv(pid_, &here, 1, &there, 1, 0), into.size())) return true;
  }
  return read_from_file(into.size());
}

bool ProcMemory::write(std::uint64_t address, host::Bytes from) {
  if (pid_ != 0 && from.size() >= long_copy) {
    if (!write_to_file(address, from.first(1))) return false;
    const Piece rest{.address = address + 1, .bytes = from.subspan(1)};
    if (write_by_pid({&rest, 1})) return true;
  }
  return write_to_file(address, from);
}

void ProcMemory::write_more(std::span<const Piece> pieces) {
  if (pid_ == 0 || !write_by_pid(pieces)) ProcessMemory::write_more(pieces);
}

bool ProcMemory::write_to_file(std::uint64_t address, host::Bytes from) {
  const auto offset = static_cast<off_t>(address);
  const std::size_t head = before_last_line(address, from.size());
  if (head == 0) return pwrite(*file_, from.data(), from.size(), offset) == std::ssize(from);
  const std::array parts{part_here(from.first(head)), part_here(from.subspan(head))};
  return pwritev(*file_, parts.data(), parts.size(), offset) == std::ssize(from);
}

bool ProcMemory::write_by_pid(std::span<const Piece> pieces) {
  boost::container::small_vector<iovec, 128> here;
  boost::container::small_vector<iovec, 128> there;
  std::size_t total = 0;
  for (const auto& [address, bytes] : pieces) {
    const std::size_t head = before_last_line(address, bytes.size());
    here.push_back(part_here(bytes));
    if (head > 0) there.push_back(part_there(address, head));
    there.push_back(part_there(address + head, bytes.size() - head));
    total += bytes.size();
  }
  return is_complete(
      process_vm_writev(pid_, here.data(), here.size(), there.data(), there.size(), 0), total);
}

/// After Yama or a seccomp filter has refused once, the PID is not tried again.
bool ProcMemory::is_complete(ssize_t result, std::size_t size) {
  if (result < 0 && errno != EFAULT) pid_ = 0;
  return result == static_cast<ssize_t>(size);
}

}  // namespace ibtwin::transport
