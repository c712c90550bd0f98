// The one way to write a file. Everything here throws Error as "NAME: cause".
//
// A name such as /dev/stdout or /dev/fd/3 stands for that descriptor as the shell set it up, and is
// never truncated or replaced. A pipe or device is written to, and a symbolic link is followed.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "sim/os/descriptor.hpp"

namespace ibtwin::os {

/// The descriptor of this process that a name stands for, if it does. It may not be open.
std::optional<int> descriptor_named(const std::filesystem::path& name);

/// Throws if the file plainly cannot be written, or is an input: see input_file.hpp. It changes
/// nothing, so a command can check all its outputs before it touches one.
void check_output(const std::filesystem::path& name);

/// Neither needs to exist.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

struct OpenOutput {
  Descriptor file;
  /// Whether it is a regular file that was opened by its own name.
  bool is_own = false;
};
/// For writing in place. It empties a file of its own, and refuses a pipe that has no reader.
OpenOutput open_output(const std::filesystem::path& name);

/// Gives 0 or an errno.
[[nodiscard]] int write_all(int fd, std::string_view bytes);
/// To standard output.
void print(std::string_view text);

/// A regular file has either its old contents or all the new ones, whatever happens, and keeps its
/// permissions. Without commit(), or if the process is killed, nothing is left behind.
class OutputFile {
 public:
  /// For a file that is rewritten again and again while others list its folder.
  struct Live {
    mode_t mode = 0;
    /// Where the new contents have a name for a moment. It must be on the same file system.
    std::filesystem::path draft_folder;
  };

  explicit OutputFile(std::filesystem::path name, std::optional<Live> live = std::nullopt);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { discard(); }

  void append(std::string_view bytes);
  void commit();

 private:
  void open_draft();
  void name_draft();
  void discard();

  std::filesystem::path name_;
  std::optional<Live> live_;
  /// The regular file to replace, through no link. Empty if the bytes go straight to `file_`.
  std::filesystem::path target_;
  Descriptor file_;
  /// Empty while the draft has no name. Signals wait while it has one, and this is their old mask.
  std::filesystem::path draft_;
  sigset_t mask_{};
};

void write_whole_file(const std::filesystem::path& name, std::string_view contents,
                      std::optional<OutputFile::Live> live = std::nullopt);
/// The same for the fabric's thread: it refuses a pipe that has no reader.
void write_without_waiting(const std::filesystem::path& name, std::string_view contents);

}  // namespace ibtwin::os
