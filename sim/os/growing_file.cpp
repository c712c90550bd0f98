#include "sim/os/growing_file.hpp"

#include <fcntl.h>

#include <cstdio>

namespace ibtwin::os {

GrowingFile::GrowingFile(std::filesystem::path path, std::string what)
    : path_(std::move(path)),
      what_(std::move(what)),
      // Without O_NONBLOCK, a pipe that nobody has opened would stop the fabric here.
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC | O_NONBLOCK,
                 0666)) {
  if (!file_ && errno == ENXIO) {
    throw Error("cannot write the " + what_ + " to " + path_.string() + ": nobody is reading it");
  }
  if (!file_) fail_with_errno("cannot write the " + what_ + " to " + path_.string());
  fcntl(*file_, F_SETFL, O_APPEND);
}

void GrowingFile::add(const std::string& record) {
  constexpr std::size_t batch = std::size_t{64} * 1024;
  if (!file_) return;
  waiting_ += record;
  ++waiting_records_;
  if (waiting_.size() >= batch) flush();
}

void GrowingFile::flush() {
  for (std::string_view rest = waiting_; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(*file_, rest.data(), rest.size()));
    if (written <= 0) return give_up(written < 0 ? errno : ENOSPC);
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  size_ += static_cast<off_t>(waiting_.size());
  records_ += std::exchange(waiting_records_, 0);
  waiting_.clear();
}

void GrowingFile::give_up(int error) {
  error_ = std::generic_category().message(error);
  waiting_ = {};
  waiting_records_ = 0;
  // Half a record would make readers call the file damaged. Devices and pipes cannot be cut.
  [[maybe_unused]] const int cut = ftruncate(*file_, size_);
  file_ = Descriptor();
  std::fprintf(stderr, "ibtwin: the %s to %s has ended: %s; the fabric goes on\n", what_.c_str(),
               path_.c_str(), error_.c_str());
}

}  // namespace ibtwin::os
