// The IP addresses of simulated hosts, and what their programs do with the connection manager.
#include "sim/host/addresses.hpp"

#include "sim/control/command.hpp"
#include "sim/host/cm/cm_file.hpp"
#include "sim/host/cm/stack.hpp"

namespace ibtwin::control {
namespace {

Json find_address(Simulation& simulation, const Arguments& arguments) {
  const fabric::PortId port = simulation.names.port(arguments.text("port"));
  const auto address = host::address_of(simulation.kernel, port);
  if (!address) {
    throw Error(fmt::format("{} has no IP address: only the ports of adapters have one",
                            simulation.names.of(port)));
  }
  return host::text_of(*address);
}

Json list_addresses(Simulation& simulation, const Arguments& arguments) {
  Json list = Json::array();
  const auto add = [&](HostId id) {
    for (const host::Interface& interface : host::interfaces_of(simulation.kernel, id)) {
      const auto address = interface.address();
      if (!address) continue;
      list.push_back({{"host", simulation.hosts[id].name},
                      {"interface", interface.name()},
                      {"address", host::text_of(*address)},
                      {"device", interface.port.device->name},
                      {"port", simulation.names.of(interface.port.id)}});
    }
  };
  if (arguments.has("host")) {
    add(simulation.names.host(arguments.text("host")));
  } else {
    for (std::uint32_t index = 0; index < simulation.hosts.size(); ++index) add(HostId{index});
  }
  return list;
}

std::string_view port_space_name(host::cm::PortSpace space) {
  using enum host::cm::PortSpace;
  return space == tcp ? "tcp" : space == udp ? "udp" : space == ib ? "ib" : "ipoib";
}

Json list_cm_ids(Simulation& simulation, const Arguments& arguments) {
  const HostId owner = simulation.names.host(arguments.text("host"));
  Json list = Json::array();
  for (const host::cm::Id* id : simulation.kernel.cm().host(owner).ids()) {
    const bool is_bound = id->source().family != AF_UNSPEC;
    const bool has_peer = !id->destination().is_zero();
    list.push_back({{"state", id->state_name()},
                    {"port_space", port_space_name(id->space())},
                    {"address", is_bound ? Json(id->source().text()) : Json()},
                    {"port", id->source().port},
                    {"peer_address", has_peer ? Json(id->destination().text()) : Json()},
                    {"peer_port", id->destination().port},
                    {"groups", id->memberships.size()},
                    {"process", id->file->opener().name},
                    {"pid", id->file->opener().pid}});
  }
  return list;
}

}  // namespace

void add_address_commands(Commands& commands) {
  commands.push_back({"address",
                      Effect::query,
                      "Give the IP address by which the connection manager knows a port",
                      "address host1",
                      {{"port", Use::required, "NODE:NUMBER, or a host for its first cabled port"}},
                      find_address});
  commands.push_back({"addresses",
                      Effect::query,
                      "List network interfaces, with their IP addresses and ports",
                      "addresses host1",
                      {{"host", Use::optional, "Only those of this host"}},
                      list_addresses});
  commands.push_back(
      {"cm-ids",
       Effect::query,
       "List the listeners and connections that a host's programs have through librdmacm",
       "cm-ids host1",
       {{"host", Use::required, "By any name of one of its adapters"}},
       list_cm_ids});
}

}  // namespace ibtwin::control
