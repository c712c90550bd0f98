// Real directories in the shape of each host's /sys and /dev, so that listing them and changing
// into them need no imitation. The values are not in them: see protocol::tree_root.
#pragma once

#include <filesystem>
#include <unordered_map>

#include "ibtwin/host/sysfs.hpp"

namespace ibtwin::server {

class Trees {
 public:
  Trees(host::Kernel& kernel, std::filesystem::path directory)
      : kernel_(kernel), directory_(std::move(directory)) {}

  const host::Sysfs& sysfs(HostId host);
  /// Made at first use, and shared by all hosts of one shape. Throws if it cannot be written.
  const std::string& root(HostId host);

 private:
  /// A host's entries take some 50 kB a port, and a script may visit every host.
  static constexpr std::size_t max_remembered = 64;

  host::Kernel& kernel_;
  std::filesystem::path directory_;
  std::unordered_map<HostId, host::Sysfs> sysfs_;
  std::unordered_map<std::string, std::string> roots_by_shape_;
};

}  // namespace ibtwin::server
