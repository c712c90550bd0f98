#include "sim/inspect/routes/route_load.hpp"

#include <utility>

#include "sim/fabric/packets/next_hop.hpp"

namespace ibtwin::inspect {
namespace {

using fabric::Barrier;
using fabric::PortId;

/// The routes to one LID form a tree, so each switch can pass on all of its own at once.
class RouteTally {
 public:
  explicit RouteTally(const fabric::Fabric& fabric) : fabric_(fabric), flows_(fabric.node_count()) {
    for (unsigned index = 0; index < fabric.node_count(); ++index) {
      const fabric::Node& node = fabric[NodeId{index}];
      loads_.resize(raw(node.port(port_number(node.port_count))) + 1);
      senders_.resize(loads_.size());
      if (!node.is_switch()) continue;
      switches_.push_back(NodeId{index});
      for (unsigned number = 1; number <= node.port_count; ++number)
        take_in(node, port_number(number));
    }
  }

  std::vector<std::uint64_t> finish() && {
    for (const PortId end : ends_) count_routes_to(end);
    return std::move(loads_);
  }

 private:
  struct Flow {
    std::uint64_t routes = 0;
    /// The switches that have yet to pass their routes on to this one.
    unsigned awaited = 0;
    PortId exit = PortId::none;
  };

  /// Notes an adapter on that port of a switch, and the exits that its packets could take.
  void take_in(const fabric::Node& node, PortNumber entry) {
    const PortId end = fabric_[node.port(entry)].peer;
    if (end == PortId::none || fabric_.node_of(end).type != NodeType::adapter ||
        fabric_.node_of(end).is_aggregation_node || fabric_[end].state() != wire::PortState::active)
      return;
    ends_.push_back(end);
    if (leave_by(fabric_, PortNumber::management, end, 0).barrier != Barrier::none) return;
    for (unsigned number = 1; number <= node.port_count; ++number) {
      const PortId exit = node.port(port_number(number));
      if (number != raw(entry) && leave_by(fabric_, entry, exit, 0).barrier == Barrier::none)
        ++senders_[raw(exit)];
    }
  }

  [[nodiscard]] bool goes_on(PortId at, Lid lid) const {
    return next_hop(fabric_, at, lid, 0).barrier == Barrier::none;
  }

  Flow& beyond(PortId exit) { return flows_[raw(fabric_[fabric_[exit].peer].node)]; }

  void count_routes_to(PortId end) {
    const Lid lid = fabric_[end].lid();
    for (const NodeId id : switches_) {
      const PortId exit = look_up(fabric_, fabric_[id].first_port, lid).exit;
      const bool leads_on = exit != PortId::none && fabric_[exit].peer != PortId::none;
      flows_[raw(id)] = leads_on ? Flow{.routes = senders_[raw(exit)], .exit = exit} : Flow{};
    }
    // An adapter has no route to itself.
    if (goes_on(end, lid) && goes_on(fabric_[end].peer, lid) && beyond(end).routes > 0)
      --beyond(end).routes;
    for (const NodeId id : switches_) {
      if (flows_[raw(id)].exit != PortId::none) ++beyond(flows_[raw(id)].exit).awaited;
    }
    for (const NodeId id : switches_) {
      // Switches in a loop wait for each other, and so are never passed.
      for (Flow* flow = &flows_[raw(id)]; flow->awaited == 0 && flow->exit != PortId::none;) {
        const PortId exit = std::exchange(flow->exit, PortId::none);
        loads_[raw(exit)] += flow->routes;
        Flow& next = beyond(exit);
        if (next.exit != PortId::none && goes_on(fabric_[exit].peer, lid))
          next.routes += flow->routes;
        --next.awaited;
        flow = &next;
      }
    }
  }

  const fabric::Fabric& fabric_;
  std::vector<NodeId> switches_;
  std::vector<PortId> ends_;
  std::vector<Flow> flows_;
  /// By port of a switch: how many of that switch's own adapters can send through it.
  std::vector<unsigned> senders_;
  std::vector<std::uint64_t> loads_;
};

}  // namespace

std::vector<std::uint64_t> routes_by_exit(const fabric::Fabric& fabric) {
  return RouteTally(fabric).finish();
}

}  // namespace ibtwin::inspect
