#include "sim/os/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <charconv>
#include <random>

#include "sim/os/input_file.hpp"

namespace ibtwin::os {
namespace {

using std::filesystem::path;

path folder_of(const path& name) { return name.has_parent_path() ? name.parent_path() : "."; }

/// Whether it is /proc/PID/fd/N, by whatever way.
bool is_descriptor_link(const path& name) {
  struct statfs system {};
  std::error_code ignored;
  return statfs(folder_of(name).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC &&
         canonical(folder_of(name), ignored).filename() == "fd";
}

/// Also a link to a file that does not exist yet. It stops at a descriptor's link.
path follow_links(path name) {
  constexpr int max_links = 40;
  std::error_code is_no_link;
  for (int count = 0; count < max_links && !is_descriptor_link(name); ++count) {
    const path next = read_symlink(name, is_no_link);
    if (is_no_link) break;
    name = folder_of(name) / next;
  }
  return name;
}

bool is_written_in_place(const path& target) {
  std::error_code ignored;
  return is_descriptor_link(target) || is_other(target, ignored);
}

std::optional<int> number_named(const path& name) {
  const std::string digits = name.filename();
  int number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc() && *end == '\0' ? std::optional(number) : std::nullopt;
}

/// A copy of /proc/PID/fd/N that shares its position, if Linux lets this process have one.
Descriptor copy_from_other_process(const path& link) {
  const auto pid = number_named(folder_of(link).parent_path());
  const auto number = number_named(link);
  if (!pid || !number || !is_descriptor_link(link)) return Descriptor();
  const Descriptor process(static_cast<int>(syscall(__NR_pidfd_open, *pid, 0)));
  return Descriptor(static_cast<int>(syscall(__NR_pidfd_getfd, *process, *number, 0)));
}

Descriptor open_in_place(const path& name, int flags) {
  if (Descriptor copy = copy_from_other_process(name)) return copy;
  const auto own = descriptor_named(name);
  Descriptor file(own ? fcntl(*own, F_DUPFD_CLOEXEC, 0)
                      : open(name.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | flags, DEFFILEMODE));
  if (!file && errno == ENXIO) throw Error(name.string() + ": nobody is reading it");
  if (!file) fail_with_errno(name);
  return file;
}

}  // namespace

std::optional<int> descriptor_named(const path& name) {
  const path link = follow_links(name);
  std::error_code ignored;
  const bool is_own = is_descriptor_link(link) && canonical(folder_of(link), ignored) ==
                                                      canonical(path("/proc/self/fd"), ignored);
  return is_own ? number_named(link) : std::nullopt;
}

void check_output(const path& name) {
  const path target = follow_links(name);
  if (const auto fd = descriptor_named(target)) {
    const int flags = fcntl(*fd, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail_with_errno(name, EBADF);
    return;
  }
  std::error_code ignored;
  if (is_directory(target, ignored)) fail_with_errno(name, EISDIR);
  // Renaming would replace even a file that its owner has made read-only.
  if (access(target.c_str(), W_OK) != 0 &&
      (errno != ENOENT || access(folder_of(target).c_str(), W_OK) != 0)) {
    fail_with_errno(name);
  }
  if (is_protected_input(target))
    throw Error(name.string() + ": it is an input too; choose another name for the output");
}

bool is_same_file(const path& one, const path& other) {
  std::error_code ignored;
  const auto place = [&](const path& name) {
    return weakly_canonical(absolute(follow_links(name), ignored), ignored);
  };
  if (descriptor_named(one) || descriptor_named(other))
    return descriptor_named(one) == descriptor_named(other) || equivalent(one, other, ignored);
  return equivalent(one, other, ignored) || (!place(one).empty() && place(one) == place(other));
}

OpenOutput open_output(const path& name) {
  check_output(name);
  const bool is_own = !is_written_in_place(follow_links(name));
  // Without O_NONBLOCK, a pipe that nobody has opened would stop the caller here.
  return {.file = open_in_place(name, is_own ? O_CREAT | O_TRUNC : O_NONBLOCK), .is_own = is_own};
}

int write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (size < 0 && errno == EAGAIN) {
      pollfd room{.fd = fd, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (size <= 0) {
      return size < 0 ? errno : ENOSPC;
    } else {
      bytes.remove_prefix(static_cast<std::size_t>(size));
    }
  }
  return 0;
}

void print(std::string_view text) {
  if (const int error = write_all(STDOUT_FILENO, text))
    fail_with_errno("cannot write the output", error);
}

OutputFile::OutputFile(path name, std::optional<Live> live)
    : name_(std::move(name)), live_(std::move(live)), target_(live_ ? name_ : follow_links(name_)) {
  if (!live_) check_output(name_);
  if (!live_ && is_written_in_place(target_)) {
    target_.clear();
    file_ = open_in_place(name_, 0);
  } else {
    open_draft();
  }
}

void OutputFile::open_draft() {
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  file_ = Descriptor(open(folder_of(target_).c_str(), flags | O_TMPFILE, DEFFILEMODE));
  // NFS has no files without a name.
  if (!file_ && errno == EOPNOTSUPP) {
    name_draft();
    file_ = Descriptor(open(draft_.c_str(), flags | O_CREAT | O_EXCL, DEFFILEMODE));
  }
  struct stat old {};
  const bool has_mode = file_ && (live_ || stat(target_.c_str(), &old) == 0);
  if (!file_ ||
      (has_mode && fchmod(*file_, live_ ? live_->mode : old.st_mode & ACCESSPERMS) != 0)) {
    const int cause = errno;
    discard();
    fail_with_errno(name_, cause);
  }
}

void OutputFile::name_draft() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &mask_);
  draft_ = (live_ ? live_->draft_folder : folder_of(target_)) /
           fmt::format(".ibtwin-{:08x}", std::random_device()());
}

void OutputFile::discard() {
  if (draft_.empty()) return;
  unlink(std::exchange(draft_, {}).c_str());
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

void OutputFile::append(std::string_view bytes) {
  if (const int error = write_all(*file_, bytes)) fail_with_errno(name_, error);
}

void OutputFile::commit() {
  if (target_.empty()) return;
  if (!live_ && fsync(*file_) != 0) fail_with_errno(name_);
  if (draft_.empty()) {
    name_draft();
    const std::string link = fmt::format("/proc/self/fd/{}", *file_);
    if (linkat(AT_FDCWD, link.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail_with_errno(name_);
  }
  if (::rename(draft_.c_str(), target_.c_str()) != 0) fail_with_errno(name_);
  discard();
}

void write_whole_file(const path& name, std::string_view contents,
                      std::optional<OutputFile::Live> live) {
  OutputFile file(name, std::move(live));
  file.append(contents);
  file.commit();
}

void write_without_waiting(const path& name, std::string_view contents) {
  if (!is_written_in_place(follow_links(name))) return write_whole_file(name, contents);
  if (const int error = write_all(*open_output(name).file, contents)) fail_with_errno(name, error);
}

}  // namespace ibtwin::os
