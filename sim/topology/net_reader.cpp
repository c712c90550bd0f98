#include "ibtwin/topology/net_reader.hpp"

#include <fmt/core.h>

#include <array>
#include <unordered_map>
#include <utility>

#include "ibtwin/topology/net_lines.hpp"

namespace ibtwin::topology {
namespace {

/// Hands out GUIDs to one kind of node, counting on from the last one that the file set.
struct GuidCounter {
  std::uint64_t absolute = 0;
  std::uint64_t next = absolute;
};

/// ibsim counts routers from 0, but no subnet manager accepts that GUID.
constexpr Guid first_router_guid{0x30'0000};

struct Cable {
  std::size_t line = 0;
  PortLine stated;
};

/// A node with its port lines, which can be resolved only when all nodes are known.
struct Record {
  std::size_t line = 0;
  Node node;
  std::vector<Cable> cables;

  [[nodiscard]] const Cable* cable_at(PortNumber number) const {
    for (const Cable& cable : cables) {
      if (cable.stated.number == number) return &cable;
    }
    return nullptr;
  }
};

/// The settings that hold for the next node only.
struct NextNode {
  std::uint32_t vendor_id = 0;
  std::optional<Guid> system_image_guid;
  std::optional<Guid> switch_port_guid;
  std::vector<PortNumber> ethernet_ports;
  std::string smi_device;
};

std::optional<NodeType> node_type(std::string_view keyword) {
  if (keyword == "switch") return NodeType::switch_node;
  if (keyword == "ca" || keyword == "hca") return NodeType::adapter;
  if (keyword == "rt") return NodeType::router;
  return std::nullopt;
}

/// The headings that `ibnetdiscover -g` puts between nodes.
bool is_heading(std::string_view keyword, Cursor rest) {
  return keyword == "chassis" || (keyword == "non" && rest.take("-chassis")) ||
         (keyword == "hostname" && rest.take(":"));
}

void apply(const Address& address, Port& port) {
  port.lid = address.lid.value_or(Lid::none);
  port.lmc = address.lmc.value_or(0);
}

class Reader {
 public:
  Topology read(std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(line.size());
      text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
      ++line_;
      read_line(Cursor(line));
    }
    if (records_.empty()) {
      line_ = std::max<std::size_t>(line_, 1);
      throw Error("no nodes; expected ibnetdiscover's output or an ibsim net file");
    }
    return build();
  }

  /// The line to blame when read() throws.
  [[nodiscard]] std::size_t line() const { return line_; }

 private:
  void read_line(Cursor cursor) {
    const std::string_view whole = cursor.rest();
    if (whole.empty()) return;
    if (cursor.take("#")) return read_comment(cursor);
    if (whole[0] == '[') return add_cable(read_port_line(cursor, rate_defaults_));

    const std::string keyword = cursor.take_letters();
    if (const auto type = node_type(keyword)) return add_node(*type, read_node_line(cursor));
    if (is_heading(keyword, cursor)) return;
    if (keyword == "include" || keyword == "module" || keyword == "do" || whole[0] == '@') {
      throw Error("ibsim's include, module, do and alias lines are not supported");
    }
    if (!read_setting(keyword, cursor)) {
      throw Error(fmt::format(
          "expected Switch, Ca, Hca, Rt, a port line or a setting such as devid=, found {}",
          excerpt(whole)));
    }
    if (!cursor.at_end()) cursor.expect("#");
  }

  void read_comment(Cursor cursor) {
    if (cursor.take("initiated") && cursor.take("from") && cursor.take("node")) {
      origin_ = Guid{parse_hex(cursor.take_word()).value_or(0)};
    }
  }

  bool read_setting(const std::string& name, Cursor& cursor) {
    const auto value = [&](std::uint64_t max) {
      cursor.expect("=");
      return cursor.expect_number(name, 0, max);
    };
    if (name == "vendid") {
      next_.vendor_id = static_cast<std::uint32_t>(value(0xff'ffff));
    } else if (name == "devid") {
      device_id_ = static_cast<std::uint16_t>(value(UINT16_MAX));
    } else if (name == "sysimgguid") {
      next_.system_image_guid = Guid{value(UINT64_MAX)};
    } else if (name == "switchguid") {
      read_guid_setting(NodeType::switch_node, cursor);
    } else if (name == "caguid" || name == "hcaguids") {
      read_guid_setting(NodeType::adapter, cursor);
    } else if (name == "rtguid") {
      read_guid_setting(NodeType::router, cursor);
    } else if (name == "width" || name == "speed" || name == "extspeed") {
      cursor.expect("=");
      rate_defaults_.read(name[0], cursor);
    } else if (name == "ethernet") {
      next_.ethernet_ports.push_back(static_cast<PortNumber>(value(max_ports)));
    } else if (name == "smidevice") {
      cursor.expect("=");
      next_.smi_device = cursor.expect_quoted("the SMI device's name");
    } else if (name == "pdebug") {
      value(UINT32_MAX);  // ibsim's trace level says nothing about the fabric.
    } else {
      return false;
    }
    return true;
  }

  void read_guid_setting(NodeType type, Cursor& cursor) {
    GuidCounter& guids = counter(type);
    const bool relative = cursor.take("+");
    if (!relative) cursor.expect("=");
    const std::uint64_t value = cursor.expect_number("a GUID", 0, UINT64_MAX);
    if (!relative) guids.absolute = value;
    guids.next = relative ? guids.absolute + value : value;

    if (const auto text = cursor.take_enclosed('(', ')')) {
      const auto port_guid = parse_hex(*text);
      if (!port_guid) throw Error(fmt::format("{} is not a GUID", excerpt(*text)));
      if (*port_guid != 0) next_.switch_port_guid = Guid{*port_guid};
    }
  }

  GuidCounter& counter(NodeType type) { return counters_[raw(type) - 1U]; }

  Guid take_guid(NodeType type, unsigned port_count) {
    GuidCounter& guids = counter(type);
    const Guid guid{guids.next};
    guids.next += type == NodeType::switch_node ? 1 : port_count + 1;
    return guid == Guid::none && type == NodeType::router ? first_router_guid : guid;
  }

  void add_node(NodeType type, const NodeLine& stated) {
    if (records_.size() == max_nodes) throw Error(fmt::format("more than {} nodes", max_nodes));
    const auto [earlier, is_new] = by_id_.emplace(stated.id, records_.size());
    if (!is_new) {
      throw Error(fmt::format("\"{}\" is already defined on line {}", stated.id,
                              records_[earlier->second].line));
    }
    const NextNode settings = std::exchange(next_, {});
    const Guid guid = take_guid(type, stated.port_count);
    Node node{.type = type,
              .id = std::string(stated.id),
              .description = std::string(stated.description),
              .guid = guid,
              .system_image_guid = settings.system_image_guid.value_or(guid),
              .vendor_id = settings.vendor_id,
              .device_id = device_id_,
              .smi_device = settings.smi_device,
              .ports = std::vector<Port>(stated.port_count + 1)};
    if (node.is_switch()) {
      node.enhanced_port0 = stated.enhanced_port0;
      node.ports[0].guid = settings.switch_port_guid.value_or(guid);
      apply(stated.address, node.ports[0]);
    } else {
      for (unsigned number = 1; number <= stated.port_count; ++number) {
        node.ports[number].guid = Guid{raw(guid) + number};
      }
    }
    for (const PortNumber number : settings.ethernet_ports) {
      check_port_exists(node, number);
      node.ports[raw(number)].is_ethernet = true;
    }
    records_.push_back({.line = line_, .node = std::move(node), .cables = {}});
  }

  void add_cable(const PortLine& stated) {
    if (records_.empty()) throw Error("a port line must follow a Switch, Ca, Hca or Rt line");
    Record& record = records_.back();
    check_port_exists(record.node, stated.number);
    if (const Cable* earlier = record.cable_at(stated.number)) {
      throw Error(fmt::format(R"("{}" port {} is already cabled to "{}" (line {}))", record.node.id,
                              raw(stated.number), earlier->stated.peer, earlier->line));
    }
    record.cables.push_back({.line = line_, .stated = stated});
  }

  static void check_port_exists(const Node& node, PortNumber number) {
    if (number == PortNumber::management || raw(number) > node.port_count()) {
      throw Error(fmt::format("\"{}\" has no port {}; its ports are 1 to {}", node.id, raw(number),
                              node.port_count()));
    }
  }

  /// The line on which the peer lists the same cable.
  const Cable& far_end(const Record& record, const PortLine& near) const {
    const auto found = by_id_.find(near.peer);
    if (found == by_id_.end()) {
      throw Error(fmt::format("the peer \"{}\" is not defined; is the file complete?", near.peer));
    }
    const Record& peer = records_[found->second];
    check_port_exists(peer.node, near.peer_port);
    const Cable* far = peer.cable_at(near.peer_port);
    if (far == nullptr) {
      throw Error(fmt::format("\"{}\" (line {}) lists no cable on port {}; both ends must list it",
                              near.peer, peer.line, raw(near.peer_port)));
    }
    if (far->stated.peer != record.node.id || far->stated.peer_port != near.number) {
      throw Error(fmt::format(R"("{}" port {} is cabled to "{}" port {} instead (line {}))",
                              near.peer, raw(near.peer_port), far->stated.peer,
                              raw(far->stated.peer_port), far->line));
    }
    return *far;
  }

  void fill_ports(Record& record) {
    for (const Cable& cable : record.cables) {
      line_ = cable.line;
      const PortLine& far = far_end(record, cable.stated).stated;
      Port& port = record.node.ports[raw(cable.stated.number)];
      port.enabled = cable.stated.enabled;
      if (record.node.is_switch()) continue;
      port.guid = cable.stated.guid.value_or(far.peer_guid.value_or(port.guid));
      apply(cable.stated.address, port);
    }
  }

  Topology build() {
    for (Record& record : records_) fill_ports(record);
    Topology topology;
    for (Record& record : records_) {
      line_ = record.line;
      topology.add(std::move(record.node));
    }
    for (const NodeId node : topology.nodes()) {
      for (const Cable& cable : records_[raw(node)].cables) {
        line_ = cable.line;
        const End near{node, cable.stated.number};
        const End far{static_cast<NodeId>(by_id_.at(cable.stated.peer)), cable.stated.peer_port};
        if (!topology.peer(near)) topology.connect(near, far);
      }
    }
    if (const auto origin = topology.find(origin_)) topology.set_origin(*origin);
    return topology;
  }

  std::size_t line_ = 0;
  std::vector<Record> records_;
  std::unordered_map<std::string_view, std::size_t> by_id_;
  /// For adapters, switches and routers.
  std::array<GuidCounter, 3> counters_{{{0x10'0000}, {0x20'0000}, {0}}};
  NextNode next_;
  std::uint16_t device_id_ = 0;
  RateOptions rate_defaults_;
  Guid origin_ = Guid::none;
};

}  // namespace

Topology read_net_file(std::string_view text, std::string_view file_name) {
  Reader reader;
  try {
    return reader.read(text);
  } catch (const Error& error) {
    throw Error(fmt::format("{}:{}: {}", file_name, reader.line(), error.what()));
  }
}

}  // namespace ibtwin::topology
