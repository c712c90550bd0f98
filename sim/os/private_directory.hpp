// A folder under $TMPDIR that only its user can enter, removed with all in it.
#pragma once

#include <filesystem>

namespace ibtwin::os {

class PrivateDirectory {
 public:
  PrivateDirectory();
  PrivateDirectory(const PrivateDirectory&) = delete;
  PrivateDirectory& operator=(const PrivateDirectory&) = delete;
  ~PrivateDirectory();

  /// Absolute, and through no link.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace ibtwin::os
