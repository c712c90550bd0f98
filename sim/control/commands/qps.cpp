// The queue pairs of verbs programs.
#include "sim/control/command.hpp"
#include "sim/host/verbs/qp/queue_pair.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::control {
namespace {

using host::verbs::QueuePair;

/// The ports that have LIDs, by each of them.
std::unordered_map<Lid, fabric::PortId> adapter_ports(const fabric::Fabric& fabric) {
  std::unordered_map<Lid, fabric::PortId> ports;
  for (std::uint32_t index = 0; index < fabric.node_count(); ++index) {
    const fabric::Node& node = fabric[static_cast<NodeId>(index)];
    if (node.is_switch()) continue;
    for (const fabric::PortId id : node.ports()) {
      for (unsigned bits = 0; bits <= fabric[id].path_mask(); ++bits)
        ports[fabric[id].lid(bits)] = id;
    }
  }
  ports.erase(Lid::none);
  return ports;
}

Json list_qps(Simulation& simulation, const Arguments& arguments) {
  const HostId host = simulation.names.host(arguments.text("host"));
  const auto owners = adapter_ports(simulation.fabric);
  Json list = Json::array();
  for (QueuePair* qp : simulation.kernel.verbs().qps(host)) {
    const host::verbs::QpAttributes& attributes = qp->attributes();
    const bool has_port = attributes.port != PortNumber{};
    const bool has_peer = attributes.address.port != PortNumber{};
    const auto peer = owners.find(attributes.address.destination);
    list.push_back(
        {{"adapter", simulation.names.of(qp->adapter().device().node)},
         {"device", qp->adapter().device().name},
         {"number", raw(qp->number())},
         {"type", host::verbs::name(qp->service())},
         {"state", name(qp->state())},
         {"port", has_port ? Json(simulation.names.of(qp->port())) : Json()},
         {"peer", peer != owners.end() ? Json(simulation.names.of(peer->second)) : Json()},
         {"peer_lid", has_peer ? Json(raw(attributes.address.destination)) : Json()},
         {"peer_qp", has_peer ? Json(raw(attributes.peer)) : Json()},
         {"sends", qp->requester().outstanding()},
         {"receives", qp->responder().queue().size()},
         {"process", qp->context().owner().name},
         {"pid", qp->context().owner().pid}});
  }
  return list;
}

Json break_qps(Simulation& simulation, const Arguments& arguments) {
  const NodeId node = simulation.names.node(arguments.text("node"));
  std::vector<QueuePair*> qps = simulation.kernel.verbs().qps(simulation.hosts.host_of(node));
  const bool is_one = arguments.has("qp");
  const std::uint64_t number = is_one ? arguments.integer("qp", 0, wire::qp_number_mask) : 0;
  std::erase_if(qps, [&](const QueuePair* qp) {
    return qp->adapter().device().node != node || (is_one && raw(qp->number()) != number);
  });
  if (qps.empty()) {
    throw Error(fmt::format("{} has no QP{}; `qps` lists those of its host",
                            simulation.names.of(node), is_one ? fmt::format(" {}", number) : ""));
  }
  for (QueuePair* qp : qps) qp->fail(host::verbs::Event::qp_fatal);
  return {};
}

}  // namespace

void add_qp_commands(Commands& commands) {
  commands.push_back({"qps",
                      Effect::query,
                      "List the QPs of a host's programs, with their states and peers",
                      "qps host1",
                      {{"host", Use::required, "By any name of one of its adapters"}},
                      list_qps});
  commands.push_back({"break-qp",
                      Effect::change,
                      "Put a QP into the error state, with IBV_EVENT_QP_FATAL",
                      "break-qp host1",
                      {{"node", Use::required, "An adapter, or a host for its first"},
                       {"qp", Use::optional, "Its number; without it, all on that adapter"}},
                      break_qps});
}

}  // namespace ibtwin::control
