#include "sim/host/sysfs/directory.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace ibtwin::host {

std::function<Sysfs::Contents()> always(std::string bytes) {
  return [bytes = std::move(bytes)] { return Sysfs::Contents{bytes}; };
}

Directory Directory::add_device(const std::string& index, std::string_view name) const {
  Directory device(*sysfs_, fmt::format("{}/{}", index, name),
                   fmt::format("{}/{}", real_path_, name));
  at(index).link(name, device.real_path_);
  sysfs_->real_directories_[device.path_ + '/'] = device.real_path_ + '/';
  return device;
}

Directory Directory::add_class_device(std::string_view kind, std::string_view name) const {
  const std::string index = fmt::format("/sys/class/{}", kind);
  Directory device = (*this / kind).add_device(index, name);
  device.link("subsystem", index);
  if (real_path_ != virtual_devices) device.link("device", real_path_);
  return device;
}

Directory Directory::operator/(std::string_view name) const {
  return {*sysfs_, fmt::format("{}/{}", path_, name), fmt::format("{}/{}", real_path_, name)};
}

void Directory::add(std::string_view name, Sysfs::Entry entry) const {
  sysfs_->entries_[fmt::format("{}/{}", path_, name)] = std::move(entry);
}

void Directory::live(std::string_view name, std::function<std::string()> text) const {
  add(name, {.read = [text = std::move(text)] { return Sysfs::Contents{text() + '\n'}; }});
}

void Directory::fixed(std::string_view name, std::string text) const {
  add(name, {.read = always(std::move(text) + '\n')});
}

void Directory::failing(std::string_view name, int error) const {
  add(name, {.read = [error] { return Sysfs::Contents{.error = error}; }});
}

void Directory::link(std::string_view name, const std::string& real_target) const {
  // Linux's links always end in the target's name, and programs take a PCI address from there.
  const std::filesystem::path target = real_target;
  const auto way = target.parent_path().lexically_relative(real_path_) / target.filename();
  add(name, {.kind = Sysfs::Entry::Kind::link, .read = always(way)});
}

}  // namespace ibtwin::host
