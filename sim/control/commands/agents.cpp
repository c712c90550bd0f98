// Sending and receiving MADs without a program. They pass the host's MAD layer like any other.
#include <endian.h>

#include <boost/algorithm/hex.hpp>
#include <cstring>
#include <tuple>

#include "sim/arguments/mad_names.hpp"
#include "sim/control/command.hpp"
#include "sim/host/mad/umad_file.hpp"
#include "sim/wire/rmpp.hpp"

namespace ibtwin::control {

struct ScriptedAgent {
  ScriptedAgent(host::Kernel& kernel, const host::DevicePort& port, QpNumber on)
      : file(kernel, port), node(port.device->node), qp(on) {}

  host::UmadFile file;
  NodeId node;
  QpNumber qp;
  std::uint32_t id = 0;
};

namespace {

using ScriptedAgents = Numbered<ScriptedAgent>;

ScriptedAgent& named_agent(const ScriptedAgents& agents, const Arguments& arguments) {
  const auto found = agents.by_number.find(arguments.integer("agent"));
  if (found == agents.by_number.end()) arguments.refuse("agent", "an open agent's number");
  return *found->second;
}

void check_call(std::string_view call, std::errc error) {
  if (error != host::ok)
    throw Error(
        fmt::format("{} fails as on Linux: {}", call, std::make_error_code(error).message()));
}

host::Registration registration_of(const Arguments& arguments) {
  const wire::MgmtClass kind = class_of(arguments);
  const bool is_second_version =
      kind == wire::MgmtClass::administration || kind == wire::MgmtClass::congestion;
  host::Registration wanted{
      .qp = wire::is_subnet_class(kind) ? QpNumber::smi : QpNumber::gsi,
      .mgmt_class = kind,
      .class_version = is_second_version ? 2U : 1U,
      .rmpp_version = wire::rmpp::is_used_by(kind) && !arguments.flag("raw") ? 1U : 0U,
      .oui = static_cast<std::uint32_t>(arguments.integer("oui", 0, 0xff'ffff))};
  if (arguments.has("version")) wanted.class_version = arguments.integer("version", 0, UINT8_MAX);
  for (const std::string& name : arguments.list("methods")) {
    static constexpr std::array one_method{Parameter{"method"}};
    const unsigned method =
        raw(method_of(Arguments({"agent-open", one_method}, {{"method", name}})));
    if (method >= wanted.methods.size()) arguments.refuse("methods", "those of requests");
    wanted.methods.set(method);
  }
  return wanted;
}

Json open_agent(Simulation& simulation, ScriptedAgents& agents, const Arguments& arguments) {
  const fabric::PortId port = simulation.names.end_port(arguments.text("port"));
  const host::Registration wanted = registration_of(arguments);
  host::Kernel& kernel = simulation.kernel;
  const auto ports = kernel.ports(kernel.hosts().host_of(simulation.fabric[port].node));
  const auto place = std::ranges::find_if(
      ports, [&](const auto& each) { return each.id == port && each.has(wanted.qp); });
  if (place == ports.end()) check_call("registering", std::errc::protocol_not_supported);
  auto agent = std::make_unique<ScriptedAgent>(kernel, *place, wanted.qp);
  std::ignore = agent->file.enable_pkey();
  check_call("registering", agent->file.add_agent(wanted, agent->id));
  agents.by_number[++agents.last_number] = std::move(agent);
  return {{"agent", agents.last_number}};
}

Json send_mad(Simulation& simulation, ScriptedAgents& agents, const Arguments& arguments) {
  ScriptedAgent& agent = named_agent(agents, arguments);
  if (simulation.fabric.faults().is_off(agent.node)) check_call("write", std::errc::io_error);
  host::Header header{};
  header.id = agent.id;
  header.timeout_ms = arguments.integer("timeout_ms", 0, UINT32_MAX);
  header.retries = arguments.integer("retries", 0, UINT32_MAX);
  header.qpn = htobe32(raw(agent.qp));
  header.lid = htobe16(arguments.integer("lid", 0, UINT16_MAX));
  header.sl = arguments.integer("sl", 0, 15);
  header.pkey_index = arguments.integer("pkey_index", 0, UINT16_MAX);
  std::vector<std::uint8_t> bytes(sizeof header);
  std::memcpy(bytes.data(), &header, sizeof header);
  try {
    boost::algorithm::unhex(arguments.text("mad"), std::back_inserter(bytes));
  } catch (const boost::algorithm::hex_decode_error&) {
    arguments.refuse("mad", "pairs of hexadecimal digits");
  }
  check_call("write", agent.file.write(bytes));
  simulation.fabric.run_until(simulation.fabric.clock().now());
  return {};
}

/// As `saquery` would ask, but it does not wait for the answer.
Json query_sa(Simulation& simulation, ScriptedAgents& agents, const Arguments& arguments) {
  const fabric::PortId port = simulation.names.end_port(arguments.text("port"));
  const Lid sm_lid = simulation.fabric[port].info.get(wire::port_info::sm_lid);
  if (!is_unicast(sm_lid)) arguments.refuse("port", "one that an SM has configured");
  wire::Mad mad = wire::make_request(wire::MgmtClass::administration, wire::Method::get_table,
                                     attribute_of(arguments).attribute);
  mad.set(wire::mad::class_version, 2);
  std::string digits;
  boost::algorithm::hex(mad.bytes, std::back_inserter(digits));
  const Json opened = open_agent(simulation, agents,
                                 Arguments(find_command("agent-open").signature(),
                                           {{"port", arguments.text("port")}, {"class", "sa"}}));
  send_mad(simulation, agents,
           Arguments(find_command("agent-send").signature(), {{"agent", opened["agent"]},
                                                              {"mad", digits},
                                                              {"lid", raw(sm_lid)},
                                                              {"timeout_ms", 5000}}));
  return opened;
}

Json receive_mad(ScriptedAgents& agents, const Arguments& arguments) {
  host::UmadFile& file = named_agent(agents, arguments).file;
  const host::Message* message = file.front();
  if (message == nullptr) return {};
  std::string digits;
  boost::algorithm::hex_lower(message->bytes().begin(), message->bytes().end(),
                              std::back_inserter(digits));
  const host::Header header = message->header;
  file.pop();
  return {{"status", header.status},
          {"lid", be16toh(header.lid)},
          {"sl", header.sl},
          {"pkey_index", header.pkey_index},
          {"mad", digits}};
}

Json close_agent(ScriptedAgents& agents, const Arguments& arguments) {
  agents.by_number.erase(arguments.integer("agent"));
  return {};
}

}  // namespace

void add_agent_commands(Commands& commands) {
  const Parameter agent{"agent", Use::required, "The number that agent-open gave"};
  commands.push_back({"agent-open",
                      Effect::query,
                      "Register an agent, to send and receive MADs",
                      "agent-open host0 sa",
                      {{"port", Use::required, "Where"},
                       {"class", Use::required, "A name such as sa, or a number"},
                       {"version", Use::option, "The class's version, if not the usual one"},
                       {"oui", Use::option, "For a vendor class", "0x001405"},
                       {"raw", Use::flag, "See RMPP segments one by one"},
                       {"methods", Use::rest, "The requests that it takes"}},
                      open_agent});
  commands.push_back(
      {"agent-send",
       Effect::query,
       "Write a MAD",
       "agent-send 1 $(cat mad.hex) --lid 1",
       {agent,
        {"mad", Use::required, "Its bytes in hexadecimal"},
        {"lid", Use::option, "The destination", "0xffff"},
        {"timeout_ms", Use::option, "How long to wait for a response; 0 expects none", "0"},
        {"retries", Use::option, "After a timeout", "0"},
        {"sl", Use::option, "The service level", "0"},
        {"pkey_index", Use::option, "In the port's table", "0"}},
       send_mad});
  commands.push_back({"agent-receive",
                      Effect::query,
                      "Read the next message",
                      "agent-receive 1 --timeout 5",
                      {agent, {"timeout", Use::option, "Seconds to wait for one", "0"}},
                      receive_mad,
                      {},
                      [](const Json& message) { return !message.is_null(); }});
  commands.push_back(
      {"sa-query",
       Effect::query,
       "Ask the SA for a whole table; gives the agent that will receive it",
       "sa-query host0 NodeRecord",
       {{"port", Use::required, "From where"}, {"attribute", Use::required, "Such as NodeRecord"}},
       query_sa});
  commands.push_back(
      {"agent-close", Effect::query, "Unregister an agent", "agent-close 1", {agent}, close_agent});
}

}  // namespace ibtwin::control
