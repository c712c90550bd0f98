#include "sim/host/sysfs/sysfs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "sim/host/sysfs/device_files.hpp"
#include "sim/host/sysfs/pci.hpp"
#include "sim/host/verbs/device_attributes.hpp"

namespace ibtwin::host {

Sysfs::Sysfs(Kernel& kernel, HostId host) {
  const fabric::Fabric& fabric = kernel.fabric();
  Directory(*this, "/sys/class/infiniband_mad")
      .fixed("abi_version", std::to_string(IB_USER_MAD_ABI_VERSION));
  const PciBus bus(*this, kernel, host);

  // A device that is not present keeps its numbers, so that the others' do not change.
  const std::vector<DevicePort> ports = kernel.ports(host);
  for (unsigned index = 0; index < ports.size(); ++index) {
    const DevicePort& port = ports[index];
    if (!is_present(fabric, *port.device)) continue;
    const Directory parent = bus.parent_of(*port.device);
    add_rdma_port(parent, kernel, port);
    add_mad_files(parent, port, index);
  }
  const std::vector<Interface> interfaces = interfaces_of(kernel, host);
  for (const Interface& interface : interfaces)
    add_interface(bus.parent_of(*interface.port.device), fabric, interface);
  if (!interfaces.empty()) add_rdma_cm_file(Directory(*this, virtual_devices));

  Directory(*this, "/sys/class/infiniband_verbs")
      .fixed("abi_version", std::to_string(IB_USER_VERBS_ABI_VERSION));
  unsigned index = 0;
  for (const topology::Device& device : kernel.hosts()[host].devices) {
    if (verbs::has_verbs(fabric, device) && is_present(fabric, device))
      add_uverbs_file(bus.parent_of(device), device, index);
    ++index;
  }

  for (const auto& [fault, chosen] : kernel.sysfs_state.chosen_files) {
    if (chosen.host == host) choose_contents(chosen);
  }
}

void Sysfs::choose_contents(const ChosenFile& chosen) {
  const std::string folder = chosen.file.substr(0, chosen.file.rfind('/') + 1);
  const std::string name = chosen.file.substr(folder.size());
  std::set<std::string> paths;
  for (const auto& [path, entry] : entries_) {
    if (!entry.is_attribute()) continue;
    if (path.ends_with(chosen.file)) paths.insert(path);
    const std::string beside = path.substr(0, path.rfind('/') + 1);
    if (chosen.is_created && beside.ends_with(folder)) paths.insert(beside + name);
  }
  for (const std::string& path : paths) {
    const auto below = entries_.lower_bound(path + '/');
    const bool is_directory = below != entries_.end() && below->first.starts_with(path + '/');
    if (!is_directory && entries_[path].is_attribute()) entries_[path].read = always(chosen.bytes);
  }
}

const Sysfs::Entry* Sysfs::attribute(std::string_view path) const {
  const auto found = entries_.find(path);
  return found != entries_.end() && found->second.is_attribute() ? &found->second : nullptr;
}

std::string Sysfs::real_path(std::string_view path) const {
  auto directory = real_directories_.upper_bound(path);
  if (directory == real_directories_.begin()) return std::string(path);
  --directory;
  if (!path.starts_with(directory->first)) return std::string(path);
  return directory->second + std::string(path.substr(directory->first.size()));
}

std::string Sysfs::ending_of(std::string_view typed) const {
  std::string path = without_virtual_place(typed.starts_with('/') ? std::string(typed)
                                                                  : fmt::format("/{}", typed));
  constexpr std::string_view through = "/device/";
  if (path.starts_with(through)) return path.substr(through.size() - 1);
  if (const std::size_t at = path.find(through); at != std::string::npos) {
    const std::string_view link = std::string_view(path).substr(0, at + through.size() - 1);
    const auto found = std::ranges::find_if(
        entries_, [&](const auto& entry) { return entry.first.ends_with(link); });
    if (found == entries_.end()) return path;
    const auto beside = std::filesystem::path(real_path(found->first)).parent_path();
    path =
        (beside / found->second.read().bytes / path.substr(at + through.size())).lexically_normal();
  }
  // Directories nest, so the one with the longest real path is meant.
  std::pair<std::string, std::string> best;
  for (const auto& [shown, real] : real_directories_) {
    if (path.starts_with(real) && real.size() > best.second.size()) best = {shown, real};
  }
  return best.first + path.substr(best.second.size());
}

std::string without_virtual_place(std::string_view path) {
  const std::size_t at = path.find("/virtual/infiniband");
  if (at == std::string_view::npos) return std::string(path);
  const std::size_t end = path.find('/', at + 1);
  const bool is_there = std::string_view(virtual_devices).ends_with(path.substr(0, end));
  return std::string(is_there ? path.substr(end) : path);
}

bool Sysfs::has_attribute_ending(std::string_view ending) const {
  return std::ranges::any_of(entries_, [&](const auto& entry) {
    return entry.first.ends_with(ending) && entry.second.is_attribute();
  });
}

}  // namespace ibtwin::host
