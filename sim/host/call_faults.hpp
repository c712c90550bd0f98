// System calls that have been made to fail on a host.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sim/topology/hosts.hpp"

namespace ibtwin::host {

/// The first four are calls on a device file; then come a read of an attribute, and a
/// command to a uverbs file.
enum class Call : std::uint8_t { open, ioctl, read, write, sysfs, verb };

class CallFaults {
 public:
  struct Fault {
    HostId host{};
    Call call{};
    /// How the attribute's path ends, from a slash on, or the verb's name.
    std::string file;
    int error = 0;
    std::uint64_t remaining = UINT64_MAX;

    bool operator==(const Fault&) const = default;
  };

  /// Of two faults that match a call, the one with the lower id strikes.
  void add(unsigned id, Fault fault);
  void remove(HostId host, unsigned id);
  /// How many more times it may strike. Empty if that host has no such fault.
  [[nodiscard]] std::optional<std::uint64_t> remaining(HostId host, unsigned id) const;

  [[nodiscard]] bool has(HostId host, Call call) const;
  /// The errno that this call gets, or 0.
  int error_for(HostId host, Call call, std::string_view path = {});
  /// The errno that every read of that attribute gets, or 0. Faults with a count do not matter.
  [[nodiscard]] int lasting_error_for(HostId host, std::string_view path) const;

  /// The watcher hears of each addition and removal, after it has been made.
  void watch(std::function<void(HostId)> watcher) { watcher_ = std::move(watcher); }

 private:
  /// By host and id, so that a call looks only at the faults of its own host.
  std::map<std::pair<HostId, unsigned>, Fault> faults_;
  std::function<void(HostId)> watcher_;
};

}  // namespace ibtwin::host
