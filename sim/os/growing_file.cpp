#include "sim/os/growing_file.hpp"

#include <sys/stat.h>

#include <cstdio>

namespace ibtwin::os {
namespace {

/// Adds to a failure's message what the file was for.
template <class Work>
auto for_writing(const std::string& what, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error("cannot write the " + what + " to " + error.what());
  }
}

}  // namespace

void GrowingFile::check(const std::filesystem::path& path, const std::string& what) {
  for_writing(what, [&] { check_output(path); });
}

GrowingFile::GrowingFile(std::filesystem::path path, std::string what)
    : path_(std::move(path)),
      what_(std::move(what)),
      output_(for_writing(what_, [&] { return open_output(path_); })) {}

bool GrowingFile::is_at(const std::filesystem::path& path) const {
  // The name of a descriptor goes when its process ends.
  struct stat own {};
  struct stat other {};
  return is_same_file(path_, path) ||
         (fstat(*output_.file, &own) == 0 && stat(path.c_str(), &other) == 0 &&
          own.st_dev == other.st_dev && own.st_ino == other.st_ino);
}

void GrowingFile::add(const std::string& record) {
  constexpr std::size_t batch = std::size_t{64} * 1024;
  if (!output_.file) return;
  waiting_ += record;
  ++waiting_records_;
  if (waiting_.size() >= batch) flush();
}

void GrowingFile::flush() {
  if (const int error = write_all(*output_.file, waiting_)) return give_up(error);
  size_ += static_cast<off_t>(waiting_.size());
  records_ += std::exchange(waiting_records_, 0);
  waiting_.clear();
}

void GrowingFile::give_up(int error) {
  error_ = std::generic_category().message(error);
  waiting_ = {};
  waiting_records_ = 0;
  // Half a record would make readers call the file damaged. Others may write to a shared one.
  [[maybe_unused]] const bool is_cut = output_.is_own && ftruncate(*output_.file, size_) == 0;
  output_.file = Descriptor();
  std::fprintf(stderr, "ibtwin: the %s to %s has ended: %s; the fabric goes on\n", what_.c_str(),
               path_.c_str(), error_.c_str());
}

}  // namespace ibtwin::os
