#include "sim/topology/formats/net/net_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/text/encoding.hpp"

namespace ibtwin::topology {

bool NetSettings::read(Keyword name, Cursor cursor) {
  const auto value = [&](std::uint64_t min, std::uint64_t max) {
    cursor.expect("=");
    return cursor.expect_number(name.text, min, max);
  };
  if (name == "vendid") {
    next_.vendor_id = static_cast<std::uint32_t>(value(0, 0xff'ffff));
  } else if (name == "devid") {
    device_id_ = static_cast<std::uint16_t>(value(0, UINT16_MAX));
  } else if (name == "sysimgguid") {
    next_.system_image_guid = Guid{value(0, UINT64_MAX)};
  } else if (name == "switchguid" || name == "switchguids") {
    read_guid(NodeType::switch_node, cursor);
  } else if (name == "caguid" || name == "caguids" || name == "hcaguid" || name == "hcaguids") {
    read_guid(NodeType::adapter, cursor);
  } else if (name == "rtguid" || name == "routerguid") {
    read_guid(NodeType::router, cursor);
  } else if (name == "width" || name == "speed" || name == "extspeed") {
    cursor.expect("=");
    rate_defaults_.read(to_lower(name.text[0]), cursor);
  } else if (name == "module") {
    cursor.expect("=");
    const std::string_view text = cursor.expect_quoted("the module's name");
    // The length is limited because every id that follows repeats it.
    if (text.size() > max_description) {
      throw Error(fmt::format("a module's name has {} bytes at most", max_description));
    }
    module_ = text;
  } else if (name == "ethernet") {
    next_.ethernet_ports.push_back(static_cast<unsigned>(value(1, max_ports)));
  } else if (name == "pdebug") {
    value(0, UINT32_MAX);  // ibsim's trace level says nothing about the fabric.
  } else if (!read_host_setting(name, cursor)) {
    return false;
  }
  if (!cursor.take("#")) cursor.expect_end();
  return true;
}

bool NetSettings::read_host_setting(Keyword name, Cursor& cursor) {
  const auto number = [&](std::uint64_t max) {
    cursor.expect("=");
    return static_cast<unsigned>(cursor.expect_number(name.text, 0, max));
  };
  const auto text = [&](std::string_view what) {
    cursor.expect("=");
    return cursor.expect_quoted(what);
  };
  if (name == "smidevice") {
    next_.smi_device = text("the SMI device's name");
  } else if (name == "devicename") {
    next_.device_name = text("the device's name");
  } else if (name == "firmware") {
    next_.firmware = text("the firmware's version");
    changed_firmware({}, next_.firmware, {});  // So that an error names this line.
  } else if (name == "boardid") {
    next_.board_id = text("the board id");
    changed_firmware({}, {}, next_.board_id);
  } else if (name == "numanode") {
    next_.numa_node = number(max_numa_node);
  } else if (name == "vfs") {
    next_.virtual_function_count = number(max_virtual_functions);
  } else if (name == "vf") {
    read_virtual_function(cursor);
  } else {
    return false;
  }
  return true;
}

void NetSettings::read_virtual_function(Cursor& cursor) {
  if (next_.virtual_functions.size() == max_virtual_functions)
    throw Error(fmt::format("an adapter has at most {} virtual functions", max_virtual_functions));
  cursor.expect("=");
  const Guid guid{cursor.expect_number("a GUID", 0, UINT64_MAX)};
  VirtualFunction function{.node_guid = guid, .port_guid = guid};
  if (const auto text = cursor.take_enclosed('(', ')')) {
    const auto port_guid = parse_hex(*text);
    if (!port_guid) throw Error(fmt::format("{} is not a GUID", excerpt(*text)));
    function.port_guid = Guid{*port_guid};
  }
  function.is_down = cursor.take("down");
  next_.virtual_functions.push_back(function);
}

void NetSettings::read_guid(NodeType type, Cursor& cursor) {
  GuidCounter& guids = counters_[raw(type) - 1U];
  const bool has_sign = cursor.take("=");
  const bool relative = cursor.take("+");
  if (!has_sign && !relative) cursor.expect("=");
  const std::uint64_t value = cursor.expect_number("a GUID", 0, UINT64_MAX);
  if (!relative) guids.absolute = value;
  guids.next = relative ? guids.absolute + value : value;

  if (const auto text = cursor.take_enclosed('(', ')')) {
    const auto port_guid = parse_hex(*text);
    if (!port_guid) throw Error(fmt::format("{} is not a GUID", excerpt(*text)));
    if (*port_guid != 0) next_.switch_port_guid = Guid{*port_guid};
  }
}

Guid NetSettings::take_guid(NodeType type, unsigned port_count) {
  GuidCounter& guids = counters_[raw(type) - 1U];
  const Guid guid{guids.next};
  guids.next += type == NodeType::switch_node ? 1 : port_count + 1;
  return guid == Guid::none && type == NodeType::router ? Guid{first_guids[2]} : guid;
}

Node NetSettings::make_node(NodeType type, const NodeLine& stated) {
  const NextNode settings = std::exchange(next_, {});
  const Guid guid = take_guid(type, stated.port_count);
  Node node{
      .type = type,
      .id = module_.empty() ? std::string(stated.id) : fmt::format("{}#{}", module_, stated.id),
      .guid = guid,
      .system_image_guid = settings.system_image_guid.value_or(guid),
      .vendor_id = settings.vendor_id,
      .device_id = device_id_,
      .smi_device = settings.smi_device,
      .device_name = settings.device_name,
      .numa_node = settings.numa_node,
      .virtual_functions = settings.virtual_functions,
      .ports = std::vector<Port>(stated.port_count + 1)};
  node.description = stated.description.value_or(fit_description(node.id));
  number_ports(node);
  set_virtual_function_count(
      node, std::max(settings.virtual_function_count, settings.virtual_functions.size()));
  if (settings.firmware || settings.board_id)
    node.firmware = changed_firmware(node, settings.firmware, settings.board_id);
  if (node.is_switch()) {
    node.enhanced_port0 = stated.enhanced_port0;
    node.ports[0] = {.guid = settings.switch_port_guid.value_or(guid),
                     .lid = stated.address.lid.value_or(Lid::none),
                     .lmc = stated.address.lmc.value_or(0)};
  }
  for (const unsigned number : settings.ethernet_ports) {
    if (number > stated.port_count) {
      throw Error(fmt::format("ethernet={}, but the ports of \"{}\" are 1 to {}", number, node.id,
                              stated.port_count));
    }
    node.ports[number].is_ethernet = true;
  }
  return node;
}

}  // namespace ibtwin::topology
