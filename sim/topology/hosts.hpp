// Which nodes share a machine, and what users may call it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ibtwin/topology/topology.hpp"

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
  /// In the order in which Linux would have found them.
  std::vector<Device> devices;
};

/// Every node is a device of exactly one host; a switch is a host by itself.
class Hosts {
 public:
  /// The topology must outlive this.
  explicit Hosts(const Topology& topology);

  [[nodiscard]] std::size_t size() const { return hosts_.size(); }
  const Host& operator[](HostId id) const { return hosts_[raw(id)]; }
  [[nodiscard]] HostId host_of(NodeId node) const { return by_node_[raw(node)]; }

  /// The node that the dump came from, else the first adapter, else the first node.
  [[nodiscard]] NodeId default_node() const;

  /// By host name, node id, description or GUID; the empty name gives the default host.
  /// Throws Error with the nearest names.
  [[nodiscard]] HostId find(const std::string& name) const;

 private:
  [[nodiscard]] std::vector<HostId> described_as(std::string_view name) const;

  const Topology& topology_;
  std::vector<Host> hosts_;
  std::vector<HostId> by_node_;
};

}  // namespace topology
}  // namespace ibtwin
