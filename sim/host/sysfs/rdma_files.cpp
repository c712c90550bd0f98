// /sys/class/infiniband, and the character devices with their classes.
#include <fmt/format.h>

#include <cerrno>

#include "sim/host/cm/abi.hpp"
#include "sim/host/findings.hpp"
#include "sim/host/sysfs/device_files.hpp"
#include "sim/host/sysfs/sysfs_counters.hpp"
#include "sim/host/sysfs/sysfs_text.hpp"
#include "sim/host/verbs/device_attributes.hpp"

namespace ibtwin::host {
namespace {

namespace node_info = wire::node_info;
namespace port_info = wire::port_info;
using Kind = Sysfs::Entry::Kind;

void describe(fabric::Fabric& fabric, fabric::Node& node, std::string_view text) {
  text = text.substr(0, topology::max_description);
  node.description = text.substr(0, text.find('\0'));
  for (unsigned number = node.first_number(); number <= (node.is_switch() ? 0 : node.port_count);
       ++number) {
    fabric.firmware().report(
        {.kind = fabric::Incident::Kind::description, .port = node.port(port_number(number))});
  }
}

void add_device(const Directory& directory, fabric::Fabric& fabric,
                const topology::Device& device) {
  fabric::Node& node = fabric[device.node];
  directory.fixed("uevent", "NAME=" + device.name);
  directory.fixed("node_type", node_type_text(node.type));
  directory.live("node_guid", [&] { return guid_text(node_guid_of(fabric, device)); });
  directory.live("sys_image_guid",
                 [&] { return guid_text(node.info.get(node_info::system_image_guid)); });
  Sysfs::Entry description{.read = [&] { return Sysfs::Contents{node.description + '\n'}; }};
  // A virtual function must not change what the fabric sees of its adapter.
  if (virtual_function(fabric, device) == nullptr) {
    description.kind = Kind::writable_attribute;
    description.store = [&](std::string_view text) { describe(fabric, node, text); };
  }
  directory.add("node_desc", std::move(description));
  directory.fixed("fw_ver", firmware_text(*node.model));
  directory.fixed("hca_type", hca_type_text(device_id_of(fabric, device)));
  directory.fixed("hw_rev", fmt::format("{:x}", node.info.get(node_info::revision)));
  directory.fixed("board_id", std::string(node.model->board_id));
}

/// Each of an SMI device's four planes has a quarter of the link's lanes.
Rate shown_rate(const fabric::Port& port, const DevicePort& place) {
  const Rate rate = port.rate();
  if (place.device->part != topology::Device::Part::smi) return rate;
  return {rate.width == Width::x8 ? Width::x2 : Width::x1, rate.speed};
}

void add_link(const Directory& directory, const fabric::Fabric& fabric, const DevicePort& place) {
  const fabric::Port& port = fabric[place.id];
  directory.live("state", [&fabric, place] { return state_text(state_of(fabric, place)); });
  directory.live("cap_mask",
                 [&port, place] { return fmt::format("{:#010x}", capability_mask(port, place)); });
  if (place.is_ethernet) {
    directory.fixed("link_layer", "Ethernet");
    directory.fixed("phys_state", state_text(wire::PhysicalState::link_up));
    directory.fixed("rate", rate_text(port.supported.best()));
  } else {
    directory.fixed("link_layer", "InfiniBand");
    directory.live("phys_state",
                   [&] { return state_text(port.info.get(port_info::physical_state)); });
    directory.live("rate", [&port, place] { return rate_text(shown_rate(port, place)); });
  }
}

void add_addresses(const Directory& directory, Kernel& kernel, const DevicePort& place) {
  const fabric::Fabric& fabric = kernel.fabric();
  const fabric::Port& port = fabric[place.id];
  directory.live("lid",
                 [&fabric, place] { return fmt::format("{:#x}", raw(lid_of(fabric, place))); });
  directory.live("sm_lid", [&port, &kernel, id = place.id] {
    const Lid sm_lid = port.info.get(port_info::sm_lid);
    if (sm_lid == Lid::none) kernel.findings().note_port_without_sm(id);
    return fmt::format("{:#x}", raw(sm_lid));
  });
  directory.live("lid_mask_count", [&] { return std::to_string(port.info.get(port_info::lmc)); });
  directory.live("sm_sl", [&] { return std::to_string(port.info.get(port_info::sm_sl)); });

  const Directory gids = directory / "gids";
  for (unsigned index = 0; index < port.info.get(port_info::guid_cap); ++index) {
    const std::string name = std::to_string(index);
    gids.live(name, [&fabric, place, index] { return gid_text(gid_of(fabric, place, index)); });
    directory.failing("gid_attrs/types/" + name, EINVAL);
    directory.failing("gid_attrs/ndevs/" + name, EINVAL);
  }
  const Directory p_keys = directory / "pkeys";
  const unsigned count = place.is_ethernet ? 1 : fabric.node_of(place.id).model->p_keys;
  for (unsigned index = 0; index < count; ++index) {
    p_keys.live(std::to_string(index), [&port, index] {
      return fmt::format("{:#06x}", raw(port.tables().p_keys[index]));
    });
  }
}

Directory add_character_device(const Directory& parent, std::string_view kind,
                               const std::string& name, const topology::Device& device,
                               verbs::DeviceNumber major_and_minor) {
  const auto [major, minor] = major_and_minor;
  const std::string number = fmt::format("{}:{}", major, minor);
  parent.at("/dev/infiniband").add(name, {.kind = Kind::device, .read = always(number)});
  Directory directory = parent.add_class_device(kind, name);
  directory.fixed("ibdev", device.name);
  directory.fixed("dev", number);
  directory.fixed("uevent",
                  fmt::format("MAJOR={}\nMINOR={}\nDEVNAME=infiniband/{}", major, minor, name));
  return directory;
}

/// Linux has fixed numbers for the first 64 ports, and takes a free major for the others.
verbs::DeviceNumber mad_file_number(unsigned index, bool is_issm) {
  constexpr unsigned fixed_ports = 64;
  constexpr unsigned other_ports = 192;
  if (index < fixed_ports) return {231, index + (is_issm ? fixed_ports : 0)};
  return {511, index - fixed_ports + (is_issm ? other_ports : 0)};
}

}  // namespace

void add_rdma_port(const Directory& parent, Kernel& kernel, const DevicePort& place) {
  const Directory device = parent.add_class_device("infiniband", place.device->name);
  add_device(device, kernel.fabric(), *place.device);
  const Directory port = device / "ports" / std::to_string(raw(place.number));
  add_link(port, kernel.fabric(), place);
  add_addresses(port, kernel, place);
  add_counters(port, kernel, place);
}

void add_mad_files(const Directory& parent, const DevicePort& port, unsigned index) {
  for (const bool is_issm : {false, true}) {
    if (is_issm && !port.has_issm()) continue;
    const std::string name = fmt::format("{}{}", is_issm ? "issm" : "umad", index);
    add_character_device(parent, "infiniband_mad", name, *port.device,
                         mad_file_number(index, is_issm))
        .fixed("port", std::to_string(raw(port.number)));
  }
}

void add_rdma_cm_file(const Directory& parent) {
  const std::string number = fmt::format("{}:{}", cm::device_major, cm::device_minor);
  parent.at("/dev/infiniband").add("rdma_cm", {.kind = Kind::device, .read = always(number)});
}

void add_uverbs_file(const Directory& parent, const topology::Device& device, unsigned index) {
  add_character_device(parent, "infiniband_verbs", fmt::format("uverbs{}", index), device,
                       verbs::uverbs_number(index))
      .fixed("abi_version", std::to_string(verbs::driver_abi_version));
}

}  // namespace ibtwin::host
