#include "sim/topology/hosts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::topology {
namespace {

/// mlx5_3, qib0, or a name from udev such as ibp11s0f0.
bool is_device_name(std::string_view word) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto is_driver = [&](std::string_view prefix) { return word.starts_with(prefix); };
  return may_name_device(word) && std::ranges::any_of(word, is_digit) &&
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

  bool operator==(const Placement&) const = default;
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
std::set<std::string, std::less<>> ambiguous_names(const std::vector<Placement>& placements) {
  const auto hash = [](const Placement* placement) {
    const std::hash<std::string_view> of;
    return of(placement->host) ^ of(placement->device);
  };
  const auto same = [](const Placement* one, const Placement* other) { return *one == *other; };
  std::unordered_set<const Placement*, decltype(hash), decltype(same)> seen(placements.size());
  std::set<std::string, std::less<>> ambiguous;
  for (const Placement& placement : placements) {
    if (!seen.insert(&placement).second) ambiguous.emplace(placement.host);
  }
  return ambiguous;
}

bool in_natural_order(const Device& one, const Device& other) {
  return std::pair(one.name.size(), std::string_view(one.name)) <
         std::pair(other.name.size(), std::string_view(other.name));
}

[[noreturn]] void fail_device_taken(std::string_view host, std::string_view device) {
  throw Error(fmt::format(R"(host "{}" has a device named "{}" already)", host, device));
}

void check_device_free(const Host& host, const std::string& name) {
  if (std::ranges::count(host.devices, name, &Device::name) > 0) fail_device_taken(host.name, name);
}

void add_smi_device(const Topology& topology, NodeId node, Host& host) {
  const std::string& name = topology.node(node).smi_device;
  if (name.empty()) return;
  check_device_free(host, name);
  host.devices.push_back({.name = name, .node = node, .part = Device::Part::smi});
}

}  // namespace

Hosts::Hosts(const Topology& topology) : topology_(topology) {
  std::vector<Placement> placements;
  placements.reserve(topology.node_count());
  machines_.reserve(topology.node_count());
  for (const NodeId id : topology.nodes()) placements.push_back(place(topology.node(id)));
  ambiguous_ = ambiguous_names(placements);
  for (const NodeId id : topology.nodes()) {
    attach(id, placements[raw(id)].host, std::move(placements[raw(id)].device));
  }
  for (Host& host : hosts_) {
    host.devices.sort(in_natural_order);
    // SMI devices come last, since an administrator adds them to a running machine.
    for (const Device& device : host.devices) {
      if (device.part == Device::Part::gsi) add_smi_device(topology, device.node, host);
    }
  }
}

HostId Hosts::attach(NodeId id, std::string_view host_name, std::string device) {
  const Node& node = topology_.node(id);
  const bool named = !host_name.empty() && !ambiguous_.contains(host_name);
  auto host = static_cast<HostId>(hosts_.size());
  if (named && !node.is_switch()) host = machines_.emplace(host_name, host).first->second;
  if (raw(host) == hosts_.size()) hosts_.emplace_back().name = named ? host_name : node.id;
  const auto part = node.smi_device.empty() ? Device::Part::whole : Device::Part::gsi;
  hosts_[raw(host)].devices.push_back({.name = std::move(device), .node = id, .part = part});
  by_node_.push_back(host);
  return host;
}

void Hosts::check_addable(const Node& node) const {
  const Placement placement = place(node);
  if (node.smi_device == placement.device) fail_device_taken(node.id, node.smi_device);
  const auto known = machines_.find(std::string(placement.host));
  if (node.is_switch() || known == machines_.end()) return;
  check_device_free((*this)[known->second], placement.device);
  check_device_free((*this)[known->second], node.smi_device);
}

HostId Hosts::add(NodeId node) {
  if (raw(node) != by_node_.size() || raw(node) >= topology_.node_count()) {
    throw std::logic_error("Hosts::add takes the topology's nodes in their order");
  }
  check_addable(topology_.node(node));
  Placement placement = place(topology_.node(node));
  const HostId host = attach(node, placement.host, std::move(placement.device));
  add_smi_device(topology_, node, hosts_[raw(host)]);
  return host;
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
