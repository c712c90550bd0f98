// Filling a Sysfs, one directory at a time.
#pragma once

#include "sim/host/sysfs/sysfs.hpp"

namespace ibtwin::host {

class Directory {
 public:
  /// One that no link leads to.
  Directory(Sysfs& sysfs, const std::string& path) : Directory(sysfs, path, path) {}

  /// A device's directory below this one, with a link to it in `index`, such as /sys/class/net.
  [[nodiscard]] Directory add_device(const std::string& index, std::string_view name) const;
  /// The same for a device of a class, with its links `subsystem` and `device`. Devices on no bus
  /// lie below /sys/devices/virtual, and lack the second.
  [[nodiscard]] Directory add_class_device(std::string_view kind, std::string_view name) const;

  Directory operator/(std::string_view name) const;
  [[nodiscard]] Directory at(const std::string& path) const { return {*sysfs_, path}; }
  [[nodiscard]] const std::string& real_path() const { return real_path_; }

  void add(std::string_view name, Sysfs::Entry entry) const;
  /// These two add the newline.
  void live(std::string_view name, std::function<std::string()> text) const;
  void fixed(std::string_view name, std::string text) const;
  void failing(std::string_view name, int error) const;
  void link(std::string_view name, const std::string& real_target) const;

 private:
  Directory(Sysfs& sysfs, std::string path, std::string real_path)
      : sysfs_(&sysfs), path_(std::move(path)), real_path_(std::move(real_path)) {}

  Sysfs* sysfs_;
  std::string path_;
  std::string real_path_;
};

inline constexpr const char* virtual_devices = "/sys/devices/virtual";

/// A reader that always gives these bytes.
std::function<Sysfs::Contents()> always(std::string bytes);

}  // namespace ibtwin::host
