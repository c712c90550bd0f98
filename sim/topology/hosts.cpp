#include "ibtwin/topology/hosts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

#include "ibtwin/topology/cursor.hpp"
#include "ibtwin/topology/device_model.hpp"
#include "ibtwin/topology/nearest.hpp"

namespace ibtwin::topology {
namespace {

/// mlx5_3, qib0, or a name from udev such as ibp11s0f0.
bool is_device_name(std::string_view word) {
  const auto is_driver = [&](std::string_view prefix) { return word.starts_with(prefix); };
  return may_name_device(word) && word.find_first_of("0123456789") != std::string_view::npos &&
         std::ranges::any_of(
             std::array{"mlx", "mthca", "qib", "hfi", "ibp", "ibP", "ibs", "ibo", "roce"},
             is_driver);
}

std::optional<unsigned> hca_number(std::string_view word) {
  Cursor cursor(word);
  if (!cursor.take("HCA-")) return std::nullopt;
  const std::string_view digits = cursor.rest();
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc{} || end != digits.data() + digits.size() || number == 0) {
    return std::nullopt;
  }
  return number;
}

/// Where a node's description puts it. The host is empty if the description names none.
struct Placement {
  std::string_view host;
  std::string device;
};

Placement place(const Node& node) {
  const auto numbered = [&](unsigned index) {
    return fmt::format("{}_{}", model_of(node).driver, index);
  };
  Cursor words(node.description);
  const std::string_view host = words.take_word();
  const std::string_view device = words.take_word();
  if (words.at_end() && device.empty()) return {host, numbered(0)};
  if (words.at_end() && !node.is_switch()) {
    if (is_device_name(device)) return {host, std::string(device)};
    if (const auto number = hca_number(device)) return {host, numbered(*number - 1)};
  }
  return {{}, numbered(0)};
}

/// Names such as "localhost", under which one device appears twice, stand for several machines.
std::set<std::string_view> ambiguous_names(const std::vector<Placement>& placements) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  std::set<std::string_view> ambiguous;
  for (const Placement& placement : placements) {
    if (!seen.emplace(placement.host, placement.device).second) ambiguous.insert(placement.host);
  }
  return ambiguous;
}

bool in_natural_order(const Device& one, const Device& other) {
  return std::pair(one.name.size(), std::string_view(one.name)) <
         std::pair(other.name.size(), std::string_view(other.name));
}

/// They come last, since an administrator adds them to a running machine.
void add_smi_devices(const Topology& topology, Host& host) {
  for (std::size_t index = 0; index < host.devices.size(); ++index) {
    if (host.devices[index].part != Device::Part::gsi) continue;
    const NodeId node = host.devices[index].node;
    const std::string& name = topology.node(node).smi_device;
    if (std::ranges::count(host.devices, name, &Device::name) > 0) {
      throw Error(fmt::format(R"(host "{}" has two devices named "{}")", host.name, name));
    }
    host.devices.push_back({.name = name, .node = node, .part = Device::Part::smi});
  }
}

}  // namespace

Hosts::Hosts(const Topology& topology) : topology_(topology) {
  std::vector<Placement> placements;
  for (const NodeId id : topology.nodes()) placements.push_back(place(topology.node(id)));
  const auto ambiguous = ambiguous_names(placements);

  std::unordered_map<std::string_view, HostId> adapters_hosts;
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    const Placement& placement = placements[raw(id)];
    const bool named = !placement.host.empty() && !ambiguous.contains(placement.host);
    auto host = static_cast<HostId>(hosts_.size());
    if (named && !node.is_switch())
      host = adapters_hosts.emplace(placement.host, host).first->second;
    if (raw(host) == hosts_.size()) {
      hosts_.push_back({.name = named ? std::string(placement.host) : node.id, .devices = {}});
    }
    const auto part = node.smi_device.empty() ? Device::Part::whole : Device::Part::gsi;
    hosts_[raw(host)].devices.push_back({.name = placement.device, .node = id, .part = part});
    by_node_.push_back(host);
  }
  for (Host& host : hosts_) {
    std::ranges::sort(host.devices, in_natural_order);
    add_smi_devices(topology, host);
  }
}

NodeId Hosts::default_node() const {
  if (const auto origin = topology_.origin()) return *origin;
  for (const NodeId id : topology_.nodes()) {
    if (topology_.node(id).type == NodeType::adapter) return id;
  }
  return NodeId{0};
}

std::vector<HostId> Hosts::described_as(std::string_view name) const {
  std::vector<HostId> matches;
  for (const NodeId id : topology_.nodes()) {
    const Node& node = topology_.node(id);
    if (trim(node.description) == name || place(node).host == name) matches.push_back(host_of(id));
  }
  return matches;
}

HostId Hosts::find(const std::string& name) const {
  if (trim(name).empty()) return host_of(default_node());
  if (const auto node = topology_.find(name)) return host_of(*node);
  const auto named = std::ranges::find(hosts_, name, &Host::name);
  if (named != hosts_.end()) return static_cast<HostId>(named - hosts_.begin());

  const std::vector<HostId> described = described_as(trim(name));
  if (described.size() == 1) return described[0];
  if (!described.empty()) {
    throw Error(fmt::format(
        "{} nodes are described as \"{}\"; name one by its id, such as {} or {}", described.size(),
        name, (*this)[described[0]].name, (*this)[described[1]].name));
  }

  std::string digits = name;
  std::erase(digits, ':');  // sysfs writes GUIDs in groups.
  if (const auto node = topology_.find(Guid{parse_hex(digits).value_or(0)})) return host_of(*node);

  std::vector<std::string_view> names;
  for (const Host& host : hosts_) names.push_back(host.name);
  for (const NodeId id : topology_.nodes()) names.push_back(trim(topology_.node(id).description));
  throw Error(fmt::format("no host \"{}\"; the nearest names are {}", name, nearest(name, names)));
}

}  // namespace ibtwin::topology
