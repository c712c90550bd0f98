// A folder under $TMPDIR that only its user can enter, removed with all in it.
#pragma once

#include <filesystem>

#include "sim/os/forced_exit.hpp"

namespace ibtwin::os {

class PrivateDirectory {
 public:
  PrivateDirectory();
  PrivateDirectory(const PrivateDirectory&) = delete;
  PrivateDirectory& operator=(const PrivateDirectory&) = delete;
  ~PrivateDirectory() { remove(); }

  /// Absolute, and through no link.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Leaves it to the user.
  void keep() { is_kept_ = true; }

 private:
  void remove() const;

  std::filesystem::path path_;
  ExitCleanup cleanup_{[this] { remove(); }};
  bool is_kept_ = false;
};

}  // namespace ibtwin::os
