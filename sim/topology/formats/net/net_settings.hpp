// The `name=value` lines of a net file, which shape the nodes and ports that follow.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "sim/topology/formats/net/net_lines.hpp"

namespace ibtwin::topology {

/// Its methods throw Error, without a place.
class NetSettings {
 public:
  /// The cursor stands after the name. Gives false if there is no such setting.
  bool read(Keyword name, Cursor cursor);

  /// Uses up the settings that hold for one node only.
  Node make_node(NodeType type, const NodeLine& stated);

  [[nodiscard]] const RateOptions& rate_defaults() const { return rate_defaults_; }
  [[nodiscard]] const std::string& module_name() const { return module_; }

 private:
  /// Hands out GUIDs to one kind of node, counting on from the last one that the file set.
  struct GuidCounter {
    std::uint64_t absolute = 0;
    std::uint64_t next = absolute;
  };
  struct NextNode {
    std::uint32_t vendor_id = 0;
    std::optional<Guid> system_image_guid;
    std::optional<Guid> switch_port_guid;
    std::vector<unsigned> ethernet_ports;
    std::string smi_device;
    std::string device_name;
    std::optional<std::string> firmware;
    std::optional<std::string> board_id;
    std::optional<unsigned> numa_node;
    std::size_t virtual_function_count = 0;
    /// The first of them, as `vf=` lines state them.
    std::vector<VirtualFunction> virtual_functions;
  };

  bool read_host_setting(Keyword name, Cursor& cursor);
  void read_virtual_function(Cursor& cursor);
  void read_guid(NodeType type, Cursor& cursor);
  Guid take_guid(NodeType type, unsigned port_count);

  /// For adapters, switches and routers.
  std::array<GuidCounter, 3> counters_{{{first_guids[0]}, {first_guids[1]}, {0}}};
  NextNode next_;
  std::uint16_t device_id_ = 0;
  RateOptions rate_defaults_;
  std::string module_;
};

}  // namespace ibtwin::topology
