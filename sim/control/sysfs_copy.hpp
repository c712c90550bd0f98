// A host's sysfs as real files, for programs that the shim cannot reach.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/os/descriptor.hpp"
#include "sim/os/forced_exit.hpp"

namespace ibtwin::control {

class SysfsCopy {
 public:
  struct Entry {
    /// A file's contents, or a link's target.
    std::string text;
    bool is_link = false;
    bool is_readable = true;

    bool operator==(const Entry&) const = default;
  };
  /// By their paths below /sys.
  using Entries = std::map<std::string, Entry>;

  /// A folder that outlives the process gets a list of what was written, so that the next copy can
  /// take over what a killed one has left.
  enum class Folder : bool { temporary, lasting };

  /// `root` stands for /sys. It is made if need be, and then stays. Throws Error if a running copy
  /// is using it.
  SysfsCopy(std::filesystem::path root, Folder folder);
  SysfsCopy(const SysfsCopy&) = delete;
  SysfsCopy& operator=(const SysfsCopy&) = delete;
  /// Removes what it wrote, and nothing else.
  ~SysfsCopy();

  /// A reader sees a file's old or new value, and a device's link only while all its files are
  /// there. Throws Error, also rather than replace somebody else's file; it may be called again.
  void update(const Entries& wanted);
  /// Leaves the files to the user.
  void release();

 private:
  void lock_list();
  void write_list();
  void add_to_list(const std::string& line);
  void make_folder(const std::filesystem::path& folder);
  void write(const std::string& path, const Entry& entry);
  void remove_all_but(const Entries& wanted);

  std::filesystem::path root_;
  /// Only in a lasting folder: a locked file with a line for each file and folder that was made.
  os::Descriptor list_;
  Entries written_;
  /// Those that it made, parents first.
  std::vector<std::filesystem::path> folders_;
  std::optional<os::ExitCleanup> cleanup_;
};

}  // namespace ibtwin::control
