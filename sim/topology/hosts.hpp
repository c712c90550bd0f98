// Which nodes share a machine, and what users may call it.
#pragma once

#include <deque>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sim/topology/hash_index.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin {

enum class HostId : std::uint32_t {};

namespace topology {

/// A node as its own machine sees it.
struct Device {
  /// An adapter may be split into one device for each of the two management QPs.
  enum class Part : std::uint8_t { whole, gsi, smi, virtual_function };

  std::string name;
  NodeId node{};
  Part part = Part::whole;
  /// A virtual function's place among its adapter's. The entry stays when that has fewer again.
  unsigned function = 0;
};

struct Host {
  std::string name;
  /// In the order in which Linux would have found them. Open files point to these.
  std::list<Device> devices;
};

/// Whether a word of a description names an adapter of a host: mlx5_3, ibp11s0f0 or HCA-2.
bool names_adapter(std::string_view word);

/// Which of a host's adapters a device is, whatever its driver or the style of its description:
/// "0" for mlx5_0, mlx4_0 and HCA-1. A name from udev stands for itself.
std::string_view slot_of(const Device& device);

/// Every node is a device of exactly one host; a switch is a host by itself.
class Hosts {
 public:
  /// The topology must outlive this.
  explicit Hosts(const Topology& topology);
  Hosts(const Hosts&) = delete;
  Hosts& operator=(const Hosts&) = delete;

  /// Throws Error if the node's host has a device of its name. Ask before adding it to the
  /// topology.
  void check_addable(const Node& node) const;
  /// Takes in the node that the topology has gained; nodes must come in their order. An adapter of
  /// a known host becomes its last device. HostIds and references to hosts and devices stay valid.
  /// Throws as check_addable does, before any change.
  HostId add(NodeId node);

  /// Throws Error if another device of the node's host has the name that `wanted` asks for.
  void check_device_name(NodeId node, const Node& wanted) const;
  /// Follows Topology::configure.
  void review(NodeId node);

  [[nodiscard]] std::size_t size() const { return hosts_.size(); }
  const Host& operator[](HostId id) const { return hosts_[raw(id)]; }
  [[nodiscard]] HostId host_of(NodeId node) const { return by_node_[raw(node)]; }

  /// The node that the dump came from, else the first adapter, else the first node.
  [[nodiscard]] NodeId default_node() const;

  /// By any name that find_node takes; the empty name gives the default host.
  [[nodiscard]] HostId find(const std::string& name) const;
  /// By node id, host name, description, label, GUID or HOST/DEVICE, and at last by any of the
  /// labels in another letter case. A host's name gives its first device.
  /// Throws Error with the nearest names.
  [[nodiscard]] NodeId find_node(const std::string& name) const;
  /// The node that has this name as its id or as its host's name, which win over all other names.
  [[nodiscard]] std::optional<NodeId> owner_of(const std::string& name) const;

  /// The host's name, or HOST/DEVICE for all but a host's first adapter.
  [[nodiscard]] std::string name_of(NodeId node) const;
  /// The same, but a managed switch goes by the name that its site gave it, if no other node has
  /// that: "leaf7" for "MF0;leaf7:MQM9700/U1", and "core1/L03/U2" for a chip of a director.
  [[nodiscard]] std::string label_of(NodeId node) const;
  /// LABEL:PORT
  [[nodiscard]] std::string label_of(End end) const;
  /// Whether its description names the node or its host. "localhost" names none.
  [[nodiscard]] bool is_named(NodeId node) const { return is_named_[raw(node)]; }
  /// The device that its host sees the node as.
  [[nodiscard]] const Device& device_of(NodeId node) const;

 private:
  using Index = HashIndex<std::string_view, HostId>;

  [[nodiscard]] std::optional<HostId> find_in(const Index& index, std::string_view name) const;
  HostId attach(NodeId id, std::string_view host_name, std::string device);
  [[nodiscard]] std::vector<NodeId> described_as(std::string_view name) const;
  [[nodiscard]] std::optional<NodeId> look_up(const std::string& name) const;
  [[nodiscard]] std::optional<NodeId> look_up_device(const std::string& name) const;

  const Topology& topology_;
  std::deque<Host> hosts_;
  /// The hosts that adapters' descriptions name.
  Index machines_;
  std::set<std::string, std::less<>> ambiguous_;
  std::vector<HostId> by_node_;
  std::vector<bool> is_named_;
  /// The first host of each name.
  Index by_name_;
  /// Managed switches, by each name that their descriptions can be shortened to.
  std::unordered_multimap<std::string, NodeId> by_site_name_;
};

}  // namespace topology
}  // namespace ibtwin
