// System calls that have been made to fail on a host.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "sim/topology/hosts.hpp"

namespace ibtwin::host {

/// The first four are calls on a device file; the last is a read of an attribute.
enum class Call : std::uint8_t { open, ioctl, read, write, sysfs };

struct CallFaults {
  struct Fault {
    HostId host{};
    Call call{};
    /// How the attribute's path ends, from a slash on.
    std::string file;
    int error = 0;
    std::uint64_t remaining = UINT64_MAX;
  };

  [[nodiscard]] bool has(HostId host, Call call) const {
    return std::ranges::any_of(by_id, [&](const auto& entry) {
      return entry.second.host == host && entry.second.call == call;
    });
  }

  /// The errno that this call gets, or 0.
  int error_for(HostId host, Call call, std::string_view path = {}) {
    for (auto& [id, fault] : by_id) {
      if (fault.host != host || fault.call != call || fault.remaining == 0 ||
          !path.ends_with(fault.file))
        continue;
      --fault.remaining;
      return fault.error;
    }
    return 0;
  }

  std::map<unsigned, Fault> by_id;
};

}  // namespace ibtwin::host
