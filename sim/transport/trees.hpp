// Real directories in the shape of each host's /sys and /dev, so that listing them and changing
// into them need no imitation. The values are not in them: see protocol::tree_root.
#pragma once

#include <filesystem>
#include <unordered_map>

#include "sim/host/sysfs/sysfs.hpp"

namespace ibtwin::transport {

class Trees {
 public:
  Trees(host::Kernel& kernel, std::filesystem::path directory)
      : kernel_(kernel), directory_(std::move(directory)) {}

  const host::Sysfs& sysfs(HostId host);
  /// Made at first use. It leads through a link to a tree that all hosts of one shape share, and
  /// so follows refresh(). Throws if it cannot be written.
  std::string root(HostId host);
  /// Call it when a host's devices have changed, or nodes have been added.
  void refresh(HostId host);

 private:
  /// A host's entries take some 50 kB a port, and a script may visit every host.
  static constexpr std::size_t max_remembered = 64;

  [[nodiscard]] std::filesystem::path link_of(HostId host) const;
  void point_link(HostId host);

  host::Kernel& kernel_;
  std::filesystem::path directory_;
  std::unordered_map<HostId, host::Sysfs> sysfs_;
  std::unordered_map<std::string, std::string> names_by_shape_;
};

}  // namespace ibtwin::transport
