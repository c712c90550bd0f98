#include "sim/os/whole_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "sim/os/descriptor.hpp"

namespace ibtwin::os {
namespace {

bool write_contents(const Descriptor& file, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(*file, contents.data(), contents.size()));
    if (size < 0) return false;
    contents.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

}  // namespace

void write_whole_file(const std::string& name, std::string_view contents) {
  struct stat old {};
  const bool exists = stat(name.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    const Descriptor file(open(name.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_contents(file, contents)) fail_with_errno(name);
    return;
  }
  // Renaming would replace a file that its owner has made read-only.
  if (exists && access(name.c_str(), W_OK) != 0) fail_with_errno(name);
  std::error_code error;
  const auto target =
      exists ? std::filesystem::canonical(name, error) : std::filesystem::path(name);
  if (error) fail_with_errno(name, error.value());
  const auto draft = target.parent_path() / fmt::format(".ibtwin-{:08x}", std::random_device()());
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
  if (!file) fail_with_errno(name);
  if ((exists && fchmod(*file, old.st_mode & ACCESSPERMS) != 0) ||
      !write_contents(file, contents) || fsync(*file) != 0 ||
      rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    unlink(draft.c_str());
    fail_with_errno(name, cause);
  }
}

}  // namespace ibtwin::os
