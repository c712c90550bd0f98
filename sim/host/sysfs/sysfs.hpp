// What a host shows of its InfiniBand devices in /sys and /dev.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "sim/host/kernel.hpp"

namespace ibtwin::host {

/// Paths are absolute, and pass through no link. The directories are those that the paths imply.
class Sysfs {
 public:
  struct Entry {
    enum class Kind : std::uint8_t { attribute, writable_attribute, link, device };

    Kind kind = Kind::attribute;
    /// An attribute's present value without its newline, a link's target, or MAJOR:MINOR.
    std::function<std::string()> text;
    /// Only for a writable attribute.
    std::function<void(std::string_view)> store;
  };

  using Entries = std::map<std::string, Entry, std::less<>>;

  Sysfs(Kernel& kernel, HostId host);

  [[nodiscard]] const Entries& entries() const { return entries_; }
  /// Null if there is no such attribute.
  [[nodiscard]] const Entry* attribute(std::string_view path) const;

 private:
  Entries entries_;
};

}  // namespace ibtwin::host
