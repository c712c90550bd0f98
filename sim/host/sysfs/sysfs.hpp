// What a host shows of its InfiniBand devices in /sys and /dev.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sim/host/kernel.hpp"

namespace ibtwin::host {

/// A device's files are named through its link in /sys/class or /sys/bus/pci/devices, as programs
/// name them: /sys/class/infiniband/mlx5_0/fw_ver. The directories are those that the paths imply.
class Sysfs {
 public:
  struct Contents {
    std::string bytes;
    /// The errno with which the read fails, or 0.
    int error = 0;
  };

  struct Entry {
    enum class Kind : std::uint8_t { attribute, writable_attribute, link, device };

    Kind kind = Kind::attribute;
    /// An attribute's present bytes, a link's target, or MAJOR:MINOR.
    std::function<Contents()> read;
    /// Only for a writable attribute.
    std::function<void(std::string_view)> store;

    [[nodiscard]] bool is_attribute() const { return kind <= Kind::writable_attribute; }
  };

  using Entries = std::map<std::string, Entry, std::less<>>;

  Sysfs(Kernel& kernel, HostId host);

  [[nodiscard]] const Entries& entries() const { return entries_; }
  /// Null if there is no such attribute.
  [[nodiscard]] const Entry* attribute(std::string_view path) const;
  /// Where an entry lies, without any link on the way.
  [[nodiscard]] std::string real_path(std::string_view path) const;

  /// Turns a path as a user may give it into the end of the paths of entries, from a slash on. It
  /// may be whole or lack its start, and lead through `device` or /sys/devices.
  [[nodiscard]] std::string ending_of(std::string_view typed) const;
  [[nodiscard]] bool has_attribute_ending(std::string_view ending) const;

 private:
  friend class Directory;

  void choose_contents(const ChosenFile& chosen);

  Entries entries_;
  /// The real path of each device's directory by its short one. Both end in a slash.
  std::map<std::string, std::string, std::less<>> real_directories_;
};

/// The first release had every device in /sys/devices/virtual, and its scripts and snapshots name
/// files by that place. Gives the end of such a path, which fits wherever the device lies.
std::string without_virtual_place(std::string_view path);

}  // namespace ibtwin::host
