#include "sim/topology/hosts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::topology {
namespace {

/// mlx5_3, qib0, or a name from udev such as ibp11s0f0.
bool is_device_name(std::string_view word) {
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

std::string numbered_device(const Node& node, unsigned index) {
  const std::string_view driver = model_of(node).driver;
  return fmt::format("{}{}{}", driver, driver == "mthca" ? "" : "_", index);
}

Placement place(const Node& node) {
  const auto numbered = [&](unsigned index) { return numbered_device(node, index); };
  // A name with a NUL could be neither typed nor passed to a program.
  Cursor words(node.description.find('\0') == std::string::npos ? std::string_view(node.description)
                                                                : "");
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
  HashIndex<std::size_t, std::uint32_t> seen;
  seen.reserve(placements.size());
  std::set<std::string, std::less<>> ambiguous;
  for (std::uint32_t index = 0; index < placements.size(); ++index) {
    const Placement& placement = placements[index];
    const std::hash<std::string_view> hash;
    const std::size_t key = hash(placement.host) + hash(placement.device);
    if (seen.find(key, [&](std::uint32_t earlier) { return placements[earlier] == placement; })) {
      ambiguous.emplace(placement.host);
    } else {
      seen.insert(key, index);
    }
  }
  return ambiguous;
}

/// A managed switch describes itself as MF0;NAME:MODEL/U1, and in a director as .../L03/U1. Gives
/// NAME, NAME/L03 and NAME/L03/U1, or NAME and NAME/U1. The first is a director's name too.
std::vector<std::string> site_names(const Node& node) {
  const std::string_view text = trim(node.description);
  const std::size_t start = text.find(';') + 1;
  const std::size_t colon = text.rfind(':');
  if (!node.is_switch() || !text.starts_with("MF") || start == 0 || colon == text.npos ||
      colon <= start) {
    return {};
  }
  std::vector<std::string> names{std::string(text.substr(start, colon - start))};
  for (std::size_t slash = text.find('/', colon); slash != text.npos;) {
    const std::size_t next = text.find('/', slash + 1);
    names.push_back(names.back() + std::string(text.substr(slash, next - slash)));
    slash = next;
  }
  return names;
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

/// Linux gives each the lowest number that is free.
void add_virtual_functions(const Topology& topology, NodeId id, Host& host) {
  const Node& node = topology.node(id);
  auto function =
      static_cast<unsigned>(std::ranges::count_if(host.devices, [&](const Device& device) {
        return device.node == id && device.part == Device::Part::virtual_function;
      }));
  for (unsigned number = 0; function < node.virtual_functions.size(); ++number) {
    std::string name = numbered_device(node, number);
    if (std::ranges::count(host.devices, name, &Device::name) > 0) continue;
    host.devices.push_back({std::move(name), id, Device::Part::virtual_function, function++});
  }
}

/// Renaming comes after sorting, so that a device keeps its place under any name.
void complete_host(const Topology& topology, Host& host) {
  host.devices.sort(in_natural_order);
  bool has_renamed = false;
  for (Device& device : host.devices) {
    const std::string& name = topology.node(device.node).device_name;
    if (!name.empty()) device.name = name;
    has_renamed = has_renamed || !name.empty();
  }
  for (const Device& device : host.devices) {
    if (has_renamed && std::ranges::count(host.devices, device.name, &Device::name) > 1)
      fail_device_taken(host.name, device.name);
    // The others come last, since an administrator adds them to a running machine.
    if (device.part == Device::Part::gsi) add_smi_device(topology, device.node, host);
  }
  for (const Device& device : host.devices) {
    const bool is_own = device.part == Device::Part::whole || device.part == Device::Part::gsi;
    if (is_own && !topology.node(device.node).virtual_functions.empty())
      add_virtual_functions(topology, device.node, host);
  }
}

std::string device_name_of(const Node& node) {
  return node.device_name.empty() ? place(node).device : node.device_name;
}

}  // namespace

bool names_adapter(std::string_view word) { return is_device_name(word) || hca_number(word); }

std::string_view slot_of(const Device& device) {
  const std::string_view name = device.name;
  constexpr std::string_view mthca = "mthca";
  return name.substr(name.starts_with(mthca) ? mthca.size() : name.rfind('_') + 1);
}

Hosts::Hosts(const Topology& topology) : topology_(topology) {
  std::vector<Placement> placements;
  placements.reserve(topology.node_count());
  machines_.reserve(topology.node_count());
  by_name_.reserve(topology.node_count());
  for (const NodeId id : topology.nodes()) placements.push_back(place(topology.node(id)));
  ambiguous_ = ambiguous_names(placements);
  for (const NodeId id : topology.nodes()) {
    attach(id, placements[raw(id)].host, std::move(placements[raw(id)].device));
  }
  for (Host& host : hosts_) complete_host(topology, host);
}

std::optional<HostId> Hosts::find_in(const Index& index, std::string_view name) const {
  return index.find(name, [&](HostId host) { return (*this)[host].name == name; });
}

HostId Hosts::attach(NodeId id, std::string_view host_name, std::string device) {
  const Node& node = topology_.node(id);
  const bool named = !host_name.empty() && !ambiguous_.contains(host_name);
  const bool is_in_machine = named && !node.is_switch();
  const std::optional<HostId> known = is_in_machine ? find_in(machines_, host_name) : std::nullopt;
  const HostId host = known.value_or(static_cast<HostId>(hosts_.size()));
  if (!known) {
    const std::string& name = hosts_.emplace_back().name = named ? host_name : node.id;
    if (!find_in(by_name_, name)) by_name_.insert(name, host);
    if (is_in_machine) machines_.insert(name, host);
  }
  is_named_.push_back(named && !host_name.starts_with("localhost"));
  for (std::string& name : site_names(node)) by_site_name_.emplace(std::move(name), id);
  const auto part = node.smi_device.empty() ? Device::Part::whole : Device::Part::gsi;
  hosts_[raw(host)].devices.push_back({.name = std::move(device), .node = id, .part = part});
  by_node_.push_back(host);
  return host;
}

void Hosts::check_addable(const Node& node) const {
  const Placement placement = place(node);
  if (node.smi_device == placement.device) fail_device_taken(node.id, node.smi_device);
  const auto known = find_in(machines_, placement.host);
  if (node.is_switch() || !known) return;
  check_device_free((*this)[*known], placement.device);
  check_device_free((*this)[*known], node.smi_device);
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

void Hosts::check_device_name(NodeId node, const Node& wanted) const {
  const std::string name = device_name_of(wanted);
  if (name != device_of(node).name) check_device_free((*this)[host_of(node)], name);
}

void Hosts::review(NodeId node) {
  Host& host = hosts_[raw(host_of(node))];
  std::ranges::find(host.devices, node, &Device::node)->name = device_name_of(topology_.node(node));
  add_virtual_functions(topology_, node, host);
}

NodeId Hosts::default_node() const {
  if (const auto origin = topology_.origin()) return *origin;
  for (const NodeId id : topology_.nodes()) {
    const Node& node = topology_.node(id);
    if (node.type == NodeType::adapter && !is_aggregation_node(node)) return id;
  }
  return NodeId{0};
}

std::vector<NodeId> Hosts::described_as(std::string_view name) const {
  std::vector<NodeId> matches;
  for (const NodeId id : topology_.nodes()) {
    const Node& node = topology_.node(id);
    if (node.description.find(name) == std::string::npos) continue;
    if (trim(node.description) == name || place(node).host == name) matches.push_back(id);
  }
  if (!matches.empty()) return matches;
  const auto [first, last] = by_site_name_.equal_range(std::string(name));
  for (auto entry = first; entry != last; ++entry) matches.push_back(entry->second);
  std::ranges::sort(matches);
  return matches;
}

std::optional<NodeId> Hosts::owner_of(const std::string& name) const {
  if (const auto node = topology_.find(name)) return node;
  const auto host = find_in(by_name_, name);
  if (!host) return std::nullopt;
  return (*this)[*host].devices.front().node;
}

std::optional<NodeId> Hosts::look_up(const std::string& name) const {
  if (const auto node = owner_of(name)) return node;
  const std::vector<NodeId> described = described_as(trim(name));
  if (described.size() == 1) return described[0];
  if (!described.empty()) {
    throw Error(fmt::format("{} nodes are described as \"{}\"; name one of them, such as {} or {}",
                            described.size(), name, label_of(described[0]),
                            label_of(described[1])));
  }
  std::string digits = name;
  std::erase(digits, ':');  // sysfs writes GUIDs in groups.
  return topology_.find(Guid{parse_hex(digits).value_or(0)});
}

std::optional<NodeId> Hosts::look_up_device(const std::string& name) const {
  const std::size_t slash = name.rfind('/');
  if (slash == std::string::npos) return std::nullopt;
  const std::string device_name = name.substr(slash + 1);
  const auto node = may_name_device(device_name) ? look_up(name.substr(0, slash)) : std::nullopt;
  if (!node) return std::nullopt;
  const Host& host = (*this)[host_of(*node)];
  const auto device = std::ranges::find(host.devices, device_name, &Device::name);
  if (device != host.devices.end()) return device->node;
  throw Error(fmt::format(R"(host "{}" has no device "{}")", host.name, device_name));
}

NodeId Hosts::find_node(const std::string& name) const {
  if (trim(name).empty()) throw Error("a node's name is empty");
  if (const auto node = look_up(name)) return *node;
  if (const auto node = look_up_device(name)) return *node;

  std::vector<std::string> labels;
  std::vector<NodeId> in_another_case;
  for (const NodeId id : topology_.nodes()) {
    labels.push_back(label_of(id));
    if (same_in_any_case(labels.back(), name)) in_another_case.push_back(id);
  }
  if (in_another_case.size() == 1) return in_another_case[0];
  const std::vector<std::string_view> names(labels.begin(), labels.end());
  throw Error(fmt::format("no host \"{}\"; the nearest names are {}", name, nearest(name, names)));
}

HostId Hosts::find(const std::string& name) const {
  return host_of(trim(name).empty() ? default_node() : find_node(name));
}

const Device& Hosts::device_of(NodeId node) const {
  return *std::ranges::find((*this)[host_of(node)].devices, node, &Device::node);
}

std::string Hosts::name_of(NodeId node) const {
  const Host& host = (*this)[host_of(node)];
  const NodeId first = host.devices.front().node;
  // Another node may have this name too, and would be found first.
  if (owner_of(host.name) != first) return topology_.node(node).id;
  if (first == node) return host.name;
  std::string name = host.name + "/" + device_of(node).name;
  return owner_of(name) ? topology_.node(node).id : name;
}

std::string Hosts::label_of(NodeId node) const {
  const std::vector<std::string> names = site_names(topology_.node(node));
  // A board's name says little without its chip, even where only one of the two has been found.
  const bool is_in_director = names.size() > 2;
  for (std::size_t index = is_in_director ? names.size() - 1 : 0; index < names.size(); ++index) {
    const std::string& name = names[index];
    if (by_site_name_.count(name) == 1 && !owner_of(name) && !ambiguous_.contains(name))
      return name;
  }
  return name_of(node);
}

std::string Hosts::label_of(End end) const {
  return fmt::format("{}:{}", label_of(end.node), raw(end.port));
}

}  // namespace ibtwin::topology
