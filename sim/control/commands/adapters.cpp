// What an administrator sets up on a host's adapter.
#include <algorithm>

#include "sim/control/command.hpp"
#include "sim/host/sysfs/sysfs_text.hpp"

namespace ibtwin::control {
namespace {

NodeId named_adapter(const Simulation& simulation, const Arguments& arguments) {
  const NodeId node = simulation.names.node(arguments.text("node"));
  if (simulation.fabric[node].type != NodeType::adapter) arguments.refuse("node", "an adapter");
  return node;
}

Json describe_adapter(const Simulation& simulation, NodeId id) {
  const topology::Node& node = simulation.topology.node(id);
  const topology::DeviceModel& model = *simulation.fabric[id].model;
  Json functions = Json::array();
  for (const topology::Device& device : simulation.hosts[simulation.hosts.host_of(id)].devices) {
    const topology::VirtualFunction* function = host::virtual_function(simulation.fabric, device);
    if (device.node != id || function == nullptr) continue;
    functions.push_back({{"device", device.name},
                         {"node_guid", guid_text(function->node_guid)},
                         {"port_guid", guid_text(function->port_guid)},
                         {"state", function->is_down ? "down" : "follow"}});
  }
  return {{"device", simulation.hosts.device_of(id).name},
          {"model", model.name},
          {"firmware", host::firmware_text(model)},
          {"board_id", model.board_id},
          {"numa_node", simulation.kernel.machine.numa_node_of(node)},
          {"vfs", functions}};
}

Json show_adapter(Simulation& simulation, const Arguments& arguments) {
  return describe_adapter(simulation, named_adapter(simulation, arguments));
}

Json set_adapter(Simulation& simulation, const Arguments& arguments) {
  const NodeId id = named_adapter(simulation, arguments);
  topology::Node wanted = simulation.topology.node(id);
  const auto text = [&](std::string_view name) {
    return arguments.has(name) ? std::optional(arguments.text(name)) : std::nullopt;
  };
  if (arguments.has("firmware") || arguments.has("board_id"))
    wanted.firmware = changed_firmware(wanted, text("firmware"), text("board_id"));
  wanted.device_name = text("device_name").value_or(wanted.device_name);
  if (arguments.has("numa_node"))
    wanted.numa_node = arguments.integer("numa_node", 0, topology::max_numa_node);
  if (arguments.has("vfs"))
    set_virtual_function_count(wanted,
                               arguments.integer("vfs", 0, topology::max_virtual_functions));
  simulation.cabling.configure(id, wanted);
  return describe_adapter(simulation, id);
}

Json set_virtual_function(Simulation& simulation, const Arguments& arguments) {
  const NodeId id = named_adapter(simulation, arguments);
  topology::Node wanted = simulation.topology.node(id);
  if (wanted.virtual_functions.empty())
    arguments.refuse("node", "an adapter with virtual functions, which set-adapter --vfs makes");
  topology::VirtualFunction& function =
      wanted.virtual_functions[arguments.integer("vf", 0, wanted.virtual_functions.size() - 1)];
  if (arguments.has("node_guid")) function.node_guid = Guid{arguments.integer("node_guid")};
  if (arguments.has("port_guid")) function.port_guid = Guid{arguments.integer("port_guid")};
  if (arguments.has("state"))
    function.is_down = arguments.choice("state", {{"follow", 0}, {"down", 1}}) == 1;
  simulation.cabling.configure(id, wanted);
  return describe_adapter(simulation, id);
}

}  // namespace

void add_adapter_commands(Commands& commands) {
  const Parameter node{"node", Use::required, "An adapter, as in gpu1/mlx5_2"};
  commands.push_back({"adapter",
                      Effect::query,
                      "An adapter's model, firmware, NUMA node and virtual functions",
                      "adapter host0",
                      {node},
                      show_adapter});
  commands.push_back({"set-adapter",
                      Effect::change,
                      "Change what an adapter is to its host",
                      "set-adapter host0 --firmware 20.39.1002 --vfs 2",
                      {node,
                       {"firmware", Use::option, "A version such as 28.41.1000"},
                       {"board_id", Use::option, "A PSID such as MT_0000000970"},
                       {"numa_node", Use::option, "Its number"},
                       {"device_name", Use::option, "In /sys/class/infiniband"},
                       {"vfs", Use::option, "How many virtual functions it has"}},
                      set_adapter});
  commands.push_back({"set-vf",
                      Effect::change,
                      "Change a virtual function",
                      "set-vf host0 0 --state down",
                      {node,
                       {"vf", Use::required, "Its number, from 0"},
                       {"node_guid", Use::option, "Its own"},
                       {"port_guid", Use::option, "Its own"},
                       {"state", Use::option, "follow, for the adapter's, or down"}},
                      set_virtual_function});
}

}  // namespace ibtwin::control
