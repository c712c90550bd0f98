// Which nodes share a machine, and what users may call it.
#pragma once

#include <deque>
#include <list>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin {

enum class HostId : std::uint32_t {};

namespace topology {

/// A node as its own machine sees it.
struct Device {
  /// An adapter may be split into one device for each of the two management QPs.
  enum class Part : std::uint8_t { whole, gsi, smi };

  std::string name;
  NodeId node{};
  Part part = Part::whole;
};

struct Host {
  std::string name;
  /// In the order in which Linux would have found them. Open files point to these.
  std::list<Device> devices;
};

/// Every node is a device of exactly one host; a switch is a host by itself.
class Hosts {
 public:
  /// The topology must outlive this.
  explicit Hosts(const Topology& topology);

  /// Throws Error if the node's host has a device of its name. Ask before adding it to the
  /// topology.
  void check_addable(const Node& node) const;
  /// Takes in the node that the topology has gained; nodes must come in their order. An adapter of
  /// a known host becomes its last device. HostIds and references to hosts and devices stay valid.
  /// Throws as check_addable does, before any change.
  HostId add(NodeId node);

  [[nodiscard]] std::size_t size() const { return hosts_.size(); }
  const Host& operator[](HostId id) const { return hosts_[raw(id)]; }
  [[nodiscard]] HostId host_of(NodeId node) const { return by_node_[raw(node)]; }

  /// The node that the dump came from, else the first adapter, else the first node.
  [[nodiscard]] NodeId default_node() const;

  /// By host name, node id, description or GUID; the empty name gives the default host.
  /// Throws Error with the nearest names.
  [[nodiscard]] HostId find(const std::string& name) const;

 private:
  HostId attach(NodeId id, std::string_view host_name, std::string device);
  [[nodiscard]] std::vector<HostId> described_as(std::string_view name) const;

  const Topology& topology_;
  std::deque<Host> hosts_;
  /// The hosts that adapters' descriptions name.
  std::unordered_map<std::string, HostId> machines_;
  std::set<std::string, std::less<>> ambiguous_;
  std::vector<HostId> by_node_;
};

}  // namespace topology
}  // namespace ibtwin
