#include "sim/inspect/routes/route_load.hpp"

namespace ibtwin::inspect {
namespace {

/// The routes to one LID form a tree, so each switch can pass on all of its own at once.
class RouteTally {
 public:
  explicit RouteTally(const fabric::Fabric& fabric) : fabric_(fabric), flows_(fabric.node_count()) {
    for (unsigned index = 0; index < fabric.node_count(); ++index) {
      const fabric::Node& node = fabric[NodeId{index}];
      loads_.resize(raw(node.port(port_number(node.port_count))) + 1);
      beyond_.resize(loads_.size());
      flows_[index].top = node.switch_info.get(wire::switch_info::linear_top);
      if (node.is_switch()) switches_.push_back(NodeId{index});
      for (unsigned number = 1; number <= node.port_count; ++number) {
        const fabric::PortId port = node.port(port_number(number));
        if (!is_active(port)) continue;
        const NodeId next = fabric[fabric[port].peer].node;
        beyond_[raw(port)] = &flows_[raw(next)];
        if (node.type != NodeType::adapter || !fabric[next].is_switch()) continue;
        ends_.push_back(port);
        ++beyond(port).senders;
      }
    }
  }

  std::vector<std::uint64_t> finish() && {
    for (const fabric::PortId end : ends_) count_routes_to(end);
    return std::move(loads_);
  }

 private:
  struct Flow {
    Lid top = Lid::none;
    unsigned senders = 0;
    std::uint64_t routes = 0;
    /// The switches that have yet to pass their routes on to this one.
    unsigned awaited = 0;
    fabric::PortId exit = fabric::PortId::none;
  };

  Flow& beyond(fabric::PortId port) { return *beyond_[raw(port)]; }

  [[nodiscard]] bool is_active(fabric::PortId port) const {
    const fabric::Port& near = fabric_[port];
    return near.peer != fabric::PortId::none && near.state() == wire::PortState::active &&
           fabric_[near.peer].state() == wire::PortState::active;
  }

  [[nodiscard]] fabric::PortId exit_for(const fabric::Node& node, Lid lid) const {
    const PortNumber number = node.linear_table[raw(lid)];
    return node.has_port(number) && beyond_[raw(node.port(number))] != nullptr
               ? node.port(number)
               : fabric::PortId::none;
  }

  void count_routes_to(fabric::PortId end) {
    const Lid lid = fabric_[end].lid();
    for (const NodeId id : switches_) {
      Flow& flow = flows_[raw(id)];
      flow.routes = flow.senders;
      flow.awaited = 0;
      flow.exit = lid <= flow.top ? exit_for(fabric_[id], lid) : fabric::PortId::none;
    }
    --beyond(end).routes;
    for (const NodeId id : switches_) {
      if (flows_[raw(id)].exit != fabric::PortId::none) ++beyond(flows_[raw(id)].exit).awaited;
    }
    for (const NodeId id : switches_) {
      // Switches in a loop wait for each other, and so are never passed.
      for (Flow* flow = &flows_[raw(id)];
           flow->awaited == 0 && flow->exit != fabric::PortId::none;) {
        const fabric::PortId exit = std::exchange(flow->exit, fabric::PortId::none);
        loads_[raw(exit)] += flow->routes;
        beyond(exit).routes += flow->routes;
        flow = &beyond(exit);
        --flow->awaited;
      }
    }
  }

  const fabric::Fabric& fabric_;
  std::vector<NodeId> switches_;
  std::vector<fabric::PortId> ends_;
  std::vector<Flow> flows_;
  /// By port: the node that its link leads to, or null if that is not active.
  std::vector<Flow*> beyond_;
  std::vector<std::uint64_t> loads_;
};

}  // namespace

std::vector<std::uint64_t> routes_by_exit(const fabric::Fabric& fabric) {
  return RouteTally(fabric).finish();
}

}  // namespace ibtwin::inspect
