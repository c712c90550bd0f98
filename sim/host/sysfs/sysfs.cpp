#include "sim/host/sysfs/sysfs.hpp"

#include <fmt/core.h>

#include "sim/host/findings.hpp"
#include "sim/host/sysfs/sysfs_counters.hpp"
#include "sim/host/sysfs/sysfs_text.hpp"
#include "sim/host/verbs/device_attributes.hpp"

namespace ibtwin::host {
namespace {

namespace node_info = wire::node_info;
namespace port_info = wire::port_info;
using Kind = Sysfs::Entry::Kind;

/// Adds entries below one directory.
class Directory {
 public:
  Directory(Sysfs::Entries& entries, std::string path)
      : entries_(entries), path_(std::move(path)) {}

  /// A device's directory, with the link to it from its class.
  static Directory of_device(Sysfs::Entries& entries, std::string_view kind,
                             std::string_view name) {
    const std::string place = fmt::format("devices/virtual/{}/{}", kind, name);
    entries[fmt::format("/sys/class/{}/{}", kind, name)] = {
        .kind = Kind::link, .text = [place] { return "../../" + place; }};
    return {entries, "/sys/" + place};
  }

  Directory operator/(std::string_view name) const { return {entries_, path(name)}; }

  void add(std::string_view name, Sysfs::Entry entry) const {
    entries_[path(name)] = std::move(entry);
  }
  void live(std::string_view name, std::function<std::string()> text) const {
    add(name, {.text = std::move(text)});
  }
  void fixed(std::string_view name, std::string text) const {
    live(name, [text = std::move(text)] { return text; });
  }

 private:
  [[nodiscard]] std::string path(std::string_view name) const {
    return fmt::format("{}/{}", path_, name);
  }

  Sysfs::Entries& entries_;
  std::string path_;
};

void describe(fabric::Fabric& fabric, fabric::Node& node, std::string_view text) {
  text = text.substr(0, topology::max_description);
  node.description = text.substr(0, text.find('\0'));
  for (unsigned number = node.first_number(); number <= (node.is_switch() ? 0 : node.port_count);
       ++number) {
    fabric.firmware().report(
        {.kind = fabric::Incident::Kind::description, .port = node.port(port_number(number))});
  }
}

void add_device(const Directory& directory, fabric::Fabric& fabric, fabric::Node& node) {
  directory.fixed("node_type", node_type_text(node.type));
  directory.live("node_guid", [&] { return guid_text(node.info.get(node_info::node_guid)); });
  directory.live("sys_image_guid",
                 [&] { return guid_text(node.info.get(node_info::system_image_guid)); });
  directory.add("node_desc",
                {.kind = Kind::writable_attribute,
                 .text = [&] { return node.description; },
                 .store = [&](std::string_view text) { describe(fabric, node, text); }});
  directory.fixed("fw_ver", firmware_text(*node.model));
  directory.fixed("hca_type", fmt::format("MT{}", node.info.get(node_info::device_id)));
  directory.fixed("hw_rev", fmt::format("{:x}", node.info.get(node_info::revision)));
  directory.fixed("board_id", std::string(node.model->board_id));
}

/// Linux makes these up for a RoCE port. It is always up here.
void add_ethernet_link(const Directory& directory, const fabric::Port& port) {
  directory.fixed("link_layer", "Ethernet");
  directory.fixed("state", state_text(wire::PortState::active));
  directory.fixed("phys_state", state_text(wire::PhysicalState::link_up));
  directory.fixed("rate", rate_text(port.supported.best()));
}

void add_infiniband_link(const Directory& directory, const fabric::Port& port) {
  directory.fixed("link_layer", "InfiniBand");
  directory.live("state", [&] { return state_text(port.state()); });
  directory.live("phys_state",
                 [&] { return state_text(port.info.get(port_info::physical_state)); });
  directory.live("rate", [&] { return rate_text(port.rate()); });
}

void add_port(const Directory& directory, Kernel& kernel, const DevicePort& place) {
  fabric::Fabric& fabric = kernel.fabric();
  const fabric::Port& port = fabric[place.id];
  if (place.is_ethernet) {
    add_ethernet_link(directory, port);
  } else {
    add_infiniband_link(directory, port);
  }
  directory.live("cap_mask",
                 [&port, place] { return fmt::format("{:#010x}", capability_mask(port, place)); });
  directory.live("lid", [&] { return fmt::format("{:#x}", raw(port.lid())); });
  directory.live("sm_lid", [&port, &kernel, id = place.id] {
    const Lid sm_lid = port.info.get(port_info::sm_lid);
    if (sm_lid == Lid::none) kernel.findings().note_port_without_sm(id);
    return fmt::format("{:#x}", raw(sm_lid));
  });
  directory.live("lid_mask_count", [&] { return std::to_string(port.info.get(port_info::lmc)); });
  directory.live("sm_sl", [&] { return std::to_string(port.info.get(port_info::sm_sl)); });

  for (unsigned index = 0; index < port.info.get(port_info::guid_cap); ++index) {
    (directory / "gids").live(std::to_string(index), [&port, index] {
      return gid_text(port.gid(index));
    });
  }
  const unsigned p_keys = place.is_ethernet ? 1 : fabric.node_of(place.id).model->p_keys;
  for (unsigned index = 0; index < p_keys; ++index) {
    (directory / "pkeys").live(std::to_string(index), [&port, index] {
      return fmt::format("{:#06x}", raw(port.tables().p_keys[index]));
    });
  }
  for (const wire::CounterNames& file : wire::counter_names()) {
    if (file.sysfs.empty()) continue;
    (directory / "counters").live(file.sysfs, [&fabric, &file, id = place.id] {
      return read_counter(fabric, id, file);
    });
  }
}

/// Linux has fixed numbers for the first 64 ports, and takes a free major for the others.
std::string device_number(unsigned index, bool is_issm) {
  constexpr unsigned fixed_ports = 64;
  constexpr unsigned other_ports = 192;
  if (index < fixed_ports) return fmt::format("231:{}", index + (is_issm ? fixed_ports : 0));
  return fmt::format("511:{}", index - fixed_ports + (is_issm ? other_ports : 0));
}

void add_device_file(Sysfs::Entries& entries, const DevicePort& port, unsigned index,
                     bool is_issm) {
  const std::string name = fmt::format("{}{}", is_issm ? "issm" : "umad", index);
  std::string number = device_number(index, is_issm);
  entries["/dev/infiniband/" + name] = {.kind = Kind::device, .text = [number] { return number; }};
  const Directory directory = Directory::of_device(entries, "infiniband_mad", name);
  directory.fixed("ibdev", port.device->name);
  directory.fixed("port", std::to_string(raw(port.number)));
  directory.fixed("dev", number);
}

void add_uverbs_file(Sysfs::Entries& entries, const topology::Device& device, unsigned index) {
  const std::string name = fmt::format("uverbs{}", index);
  const auto [major, minor] = verbs::uverbs_number(index);
  std::string number = fmt::format("{}:{}", major, minor);
  entries["/dev/infiniband/" + name] = {.kind = Kind::device, .text = [number] { return number; }};
  const Directory directory = Directory::of_device(entries, "infiniband_verbs", name);
  directory.fixed("ibdev", device.name);
  directory.fixed("abi_version", std::to_string(verbs::driver_abi_version));
  directory.fixed("dev", number);
}

}  // namespace

Sysfs::Sysfs(Kernel& kernel, HostId host) {
  fabric::Fabric& fabric = kernel.fabric();
  Directory(entries_, "/sys/class/infiniband_mad")
      .fixed("abi_version", std::to_string(IB_USER_MAD_ABI_VERSION));
  const std::vector<DevicePort> ports = kernel.ports(host);
  for (unsigned index = 0; index < ports.size(); ++index) {
    const DevicePort& port = ports[index];
    if (fabric.faults().is_off(port.device->node)) continue;
    const Directory device = Directory::of_device(entries_, "infiniband", port.device->name);
    add_device(device, fabric, fabric[port.device->node]);
    add_port(device / "ports" / std::to_string(raw(port.number)), kernel, port);
    add_device_file(entries_, port, index, false);
    add_device_file(entries_, port, index, true);
  }

  Directory(entries_, "/sys/class/infiniband_verbs")
      .fixed("abi_version", std::to_string(IB_USER_VERBS_ABI_VERSION));
  unsigned index = 0;
  for (const topology::Device& device : kernel.hosts()[host].devices) {
    if (verbs::has_verbs(fabric, device) && !fabric.faults().is_off(device.node)) {
      add_uverbs_file(entries_, device, index);
    }
    ++index;
  }
}

const Sysfs::Entry* Sysfs::attribute(std::string_view path) const {
  const auto found = entries_.find(path);
  if (found == entries_.end()) return nullptr;
  const Kind kind = found->second.kind;
  return kind == Kind::attribute || kind == Kind::writable_attribute ? &found->second : nullptr;
}

}  // namespace ibtwin::host
