// The description of a fabric: nodes, and the cables between their ports.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/error.hpp"
#include "sim/wire/ids.hpp"
#include "sim/wire/rate.hpp"

namespace ibtwin {

/// Nodes are numbered in the order they were added, in a topology and in its live fabric alike.
enum class NodeId : std::uint32_t {};

namespace topology {

struct Port {
  Guid guid = Guid::none;
  Lid lid = Lid::none;
  unsigned lmc = 0;
  Rates enabled{.widths = {Width::x4}, .speeds = {Speed::sdr}};
  /// Its host sees such a port, but it is no part of the subnet and takes no cable.
  bool is_ethernet = false;
  /// The most that its cable carries, where a file shows the link below what its ports enable.
  std::optional<Rate> cable_limit;

  bool operator==(const Port&) const = default;
};

struct FirmwareVersion {
  unsigned major = 1;
  unsigned minor = 0;
  unsigned patch = 0;

  auto operator<=>(const FirmwareVersion&) const = default;
};

struct Firmware {
  FirmwareVersion version;
  /// The PSID. Each kind of board has firmware of its own.
  std::string board_id;

  bool operator==(const Firmware&) const = default;
};

/// A part of an adapter that SR-IOV shows to its host as another device. It shares its adapter's
/// links and LIDs.
struct VirtualFunction {
  Guid node_guid = Guid::none;
  Guid port_guid = Guid::none;
  /// Otherwise its ports follow the adapter's.
  bool is_down = false;

  bool operator==(const VirtualFunction&) const = default;
};

struct Node {
  NodeType type = NodeType::adapter;
  std::string id;
  std::string description;
  Guid guid = Guid::none;
  Guid system_image_guid = Guid::none;
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;
  bool enhanced_port0 = false;
  /// If not empty, the adapter's host shows its QP0 as a second device of this name.
  std::string smi_device;
  /// Where a file states it. Otherwise the node has its device model's.
  std::optional<Firmware> firmware;
  /// If not empty, its host calls the adapter this, whatever its description says.
  std::string device_name;
  std::optional<unsigned> numa_node;
  std::vector<VirtualFunction> virtual_functions;
  /// By port number. Entry 0 is a switch's management port, and unused on other nodes.
  std::vector<Port> ports;

  [[nodiscard]] bool is_switch() const { return type == NodeType::switch_node; }
  [[nodiscard]] unsigned port_count() const { return static_cast<unsigned>(ports.size()) - 1; }
  bool operator==(const Node&) const = default;
};

struct End {
  NodeId node{};
  PortNumber port{};

  auto operator<=>(const End&) const = default;
};

struct Link {
  End one;
  End other;
};

/// A subnet has 49,151 LIDs. This leaves room for five, and all that is within both limits
/// loads in 1 GiB.
inline constexpr std::size_t max_nodes = 250'000;
/// Of all nodes together. Without it a few lines could ask for gigabytes.
inline constexpr std::size_t max_total_ports = 1'500'000;
inline constexpr std::size_t max_description = 64;
inline constexpr std::size_t max_virtual_functions = 127;
inline constexpr unsigned max_numa_node = 1023;

/// Where the default GUIDs of adapters, switches and routers start. The first two are ibsim's. It
/// counts routers from 0, but no subnet manager accepts that GUID.
inline constexpr std::array<std::uint64_t, 3> first_guids{0x10'0000, 0x20'0000, 0x30'0000};

/// Up to 19 letters, digits and underscores. libibumad cannot hold more.
bool may_name_device(std::string_view name);

/// Whether the GUID lies among those that ibtwin and ibsim give out where a file states none.
bool is_default_guid(Guid guid);

/// Whether a link at `one` carries less than at `other`. FDR10 beats QDR by its encoding alone.
bool is_slower(Rate one, Rate other);

/// No wider and no faster than the limit, if there is one.
Rate at_most(Rate rate, std::optional<Rate> limit);

/// A node without GUIDs, described as its id, whose ports run at up to `rate`.
Node make_node(NodeType type, std::string id, unsigned port_count, Rate rate);
/// Gives a switch's port 0 the node's GUID, and any other node's port N that GUID plus N.
void number_ports(Node& node);
/// Those that it has keep their settings. New ones get GUIDs that are made from the node's.
void set_virtual_function_count(Node& node, std::size_t count);

struct Graph;
struct Presets;

/// Always consistent: a change that would break it throws Error and changes nothing.
class Topology {
 public:
  Topology();
  Topology(const Topology& other);
  Topology(Topology&& other) noexcept;
  Topology& operator=(Topology other) noexcept;
  ~Topology();

  /// The count of ports leaves out the ports 0.
  void reserve(std::size_t nodes, std::size_t ports);
  /// References to nodes and ports do not survive it.
  NodeId add(Node node);
  /// Gives the node and its ports the next GUIDs, counted as in a net file, that are not in use.
  NodeId add_with_default_guids(Node node);
  /// Throws Error unless a cable could join the two if they were free.
  void check_compatible(End one, End other) const;
  /// A port that is joined to itself has a loopback plug.
  void connect(End one, End other);
  /// Either end names the cable.
  void disconnect(End end);
  void set_description(NodeId node, std::string description);
  /// Takes the firmware, device name, NUMA node and virtual functions from `wanted`.
  void configure(NodeId node, const Node& wanted);
  void set_address(End end, Lid lid, unsigned lmc);
  void set_enabled(End end, Rates rates);
  /// Makes both ends of a cable enable `best`, while the link stays at its present rate.
  void set_could_be(End end, Rate best);
  /// Lets the link at this port run at what its ports enable.
  void clear_cable_limit(End end);
  /// Names the node that a dump was taken from.
  void set_origin(NodeId node);

  [[nodiscard]] std::size_t node_count() const;
  [[nodiscard]] std::vector<NodeId> nodes() const;
  [[nodiscard]] const Node& node(NodeId id) const;
  [[nodiscard]] const Port& port(End end) const;
  [[nodiscard]] std::optional<NodeId> origin() const;
  [[nodiscard]] std::optional<NodeId> find(const std::string& id) const;
  /// By the GUID of the node or of one of its ports.
  [[nodiscard]] std::optional<NodeId> find(Guid guid) const;

  [[nodiscard]] std::vector<Link> links() const;
  [[nodiscard]] std::optional<End> peer(End end) const;
  /// The rate at which the link comes up.
  [[nodiscard]] Rate rate(const Link& link) const;
  /// The best rate that both its ports enable.
  [[nodiscard]] Rate enabled_rate(const Link& link) const;

  /// What the file carried besides nodes and cables. See presets.hpp.
  [[nodiscard]] const Presets& presets() const;
  Presets& presets();

 private:
  void check_cable_port(End end) const;
  void check_free(End end) const;
  [[nodiscard]] std::string name(End end) const;

  std::unique_ptr<Graph> graph_;
};

}  // namespace topology
}  // namespace ibtwin
