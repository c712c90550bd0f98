#include "sim/os/private_directory.hpp"

#include <cstdlib>

#include "sim/os/descriptor.hpp"

namespace ibtwin::os {

namespace {

std::filesystem::path make_private_directory() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string pattern = parent + "/ibtwin-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    fail_with_errno("cannot make a folder in " + parent + " (set TMPDIR to use another)");
  }
  return std::filesystem::canonical(pattern);
}

}  // namespace

PrivateDirectory::PrivateDirectory() : path_(make_private_directory()) {}

void PrivateDirectory::remove() const {
  std::error_code ignored;
  if (!is_kept_) std::filesystem::remove_all(path_, ignored);
}

}  // namespace ibtwin::os
