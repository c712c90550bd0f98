#include "sim/host/sysfs/pci.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace ibtwin::host {
namespace {

using Part = topology::Device::Part;

constexpr std::size_t functions_per_card = 2;
constexpr std::uint16_t mellanox = 0x15b3;

/// QEMU's, since the host is as virtual as its guests are.
PciFunction root_port_for(const PciFunction& card, unsigned bus) {
  return {.address = {.domain = card.address.domain, .bus = bus, .function = 8},
          .vendor = 0x1b36,
          .device = 0x000c,
          .class_code = 0x06'04'00,
          .driver = "pcieport",
          .numa_node = card.numa_node,
          .best_link = card.best_link,
          .link = card.link,
          .secondary_bus = card.address.bus};
}

std::string_view pci_driver(const topology::DeviceModel& model) {
  if (model.driver == "mthca") return "ib_mthca";
  return model.driver == "mlx4" ? "mlx4_core" : "mlx5_core";
}

}  // namespace

PciBus::PciBus(Sysfs& sysfs, const Kernel& kernel, HostId host)
    : kernel_(kernel), virtual_(sysfs, virtual_devices) {
  unsigned slot = 0;
  for (const Card& card : cards_of(host)) add_card(card, slot++);
}

bool PciBus::has(const topology::Device& device) const {
  const topology::Node& node = kernel_.topology().node(device.node);
  return node.type == NodeType::adapter && !is_aggregation_node(node);
}

Directory PciBus::parent_of(const topology::Device& device) const {
  if (!has(device)) return virtual_;
  return functions_.at(device.node)
      .at(device.part == Part::virtual_function ? device.function + 1 : 0);
}

std::vector<PciBus::Card> PciBus::cards_of(HostId host) const {
  const auto image_of = [&](NodeId id) { return kernel_.topology().node(id).system_image_guid; };
  std::vector<Card> cards;
  for (const topology::Device& device : kernel_.hosts()[host].devices) {
    if (!has(device) || (device.part != Part::whole && device.part != Part::gsi)) continue;
    const auto card = std::ranges::find_if(cards, [&](const Card& each) {
      return each.size() < functions_per_card && image_of(each[0]) != Guid::none &&
             image_of(each[0]) == image_of(device.node);
    });
    (card == cards.end() ? cards.emplace_back() : *card).push_back(device.node);
  }
  return cards;
}

PciFunction PciBus::function_of(NodeId adapter, const Card& card) const {
  const topology::Node& node = kernel_.topology().node(adapter);
  const topology::DeviceModel& model = *kernel_.fabric()[adapter].model;
  constexpr std::uint32_t ethernet_class = 0x02'00'00;
  const bool is_ethernet = std::all_of(node.ports.begin() + 1, node.ports.end(),
                                       std::mem_fn(&topology::Port::is_ethernet));
  topology::PcieLink link = model.pci.link;
  for (const NodeId each : card) {
    const auto limit = kernel_.sysfs_state.pcie_limits.find(each);
    if (limit == kernel_.sysfs_state.pcie_limits.end()) continue;
    link = {std::min(link.generation, limit->second.generation),
            std::min(link.lanes, limit->second.lanes)};
  }
  return {.vendor = mellanox,
          .device = node.device_id,
          .subsystem_device = model.pci.subsystem_device,
          .revision = static_cast<std::uint8_t>(model.revision),
          .class_code = is_ethernet ? ethernet_class : model.pci.class_code,
          .driver = pci_driver(model),
          .numa_node = kernel_.machine.numa_node_of(node),
          .best_link = model.pci.link,
          .link = link,
          .is_multifunction = card.size() > 1};
}

void PciBus::add_card(const Card& card, unsigned slot) {
  constexpr unsigned slots_per_domain = 128;
  const unsigned domain = kernel_.machine.free_pci_domain + slot / slots_per_domain;
  const unsigned root_bus = slot % slots_per_domain * 2;
  const Directory root =
      virtual_.at(fmt::format("/sys/devices/pci{:04x}:{:02x}", domain, root_bus));
  std::optional<Directory> root_port;
  for (unsigned index = 0; index < card.size(); ++index) {
    if (kernel_.fabric().faults().is_off(card[index])) continue;
    PciFunction function = function_of(card[index], card);
    function.address = {.domain = domain, .bus = root_bus + 1, .function = index};
    if (!root_port)
      root_port = add_pci_function(root, kernel_.machine, root_port_for(function, root_bus));
    functions_[card[index]].push_back(add_pci_function(*root_port, kernel_.machine, function));
    add_virtual_functions(*root_port, card[index], function);
  }
}

void PciBus::add_virtual_functions(const Directory& root_port, NodeId adapter,
                                   const PciFunction& physical) {
  const fabric::Node& node = kernel_.fabric()[adapter];
  if (node.model->pci.virtual_function == 0) return;
  const Directory parent = functions_[adapter][0];
  const auto first = static_cast<unsigned>(
      functions_per_card + physical.address.function * topology::max_virtual_functions);
  parent.fixed("sriov_totalvfs", std::to_string(topology::max_virtual_functions));
  parent.fixed("sriov_numvfs", std::to_string(node.virtual_functions.size()));
  parent.fixed("sriov_offset", std::to_string(first - physical.address.function));
  parent.fixed("sriov_stride", "1");
  parent.fixed("sriov_vf_device", fmt::format("{:x}", node.model->pci.virtual_function));

  PciFunction function = physical;
  function.device = node.model->pci.virtual_function;
  function.link = {0, 0};
  function.is_multifunction = false;
  for (unsigned index = 0; index < node.virtual_functions.size(); ++index) {
    function.address.function = first + index;
    const Directory directory = add_pci_function(root_port, kernel_.machine, function);
    directory.link("physfn", parent.real_path());
    parent.link(fmt::format("virtfn{}", index), directory.real_path());
    functions_[adapter].push_back(directory);
  }
}

}  // namespace ibtwin::host
