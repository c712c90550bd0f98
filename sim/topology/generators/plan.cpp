#include "sim/topology/generators/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

namespace ibtwin::topology {
namespace {

constexpr std::uint32_t generated_vendor = 0x2c9;

/// The chips that brought each speed, so that tools name a generated node plausibly.
std::uint16_t generated_device_id(NodeType type, Speed speed) {
  constexpr std::array<std::array<std::uint16_t, 2>, 9> by_speed{{{0x5a44, 0xb924},
                                                                  {0x6282, 0xb924},
                                                                  {0x673c, 0xbd36},
                                                                  {0x1003, 0xc738},
                                                                  {0x1003, 0xc738},
                                                                  {0x1017, 0xcf08},
                                                                  {0x101b, 0xd2f0},
                                                                  {0x1021, 0xd2f2},
                                                                  {0x1023, 0xd2f4}}};
  return by_speed[raw(speed)][type == NodeType::switch_node ? 1 : 0];
}

}  // namespace

void Plan::start(const Size& size) {
  const std::uint64_t adapters = size.hosts * size.adapters_per_host;
  if (adapters + size.switches > max_nodes) {
    throw Error(fmt::format("that makes {} nodes; the limit is {}, and a subnet has LIDs for {}",
                            adapters + size.switches, max_nodes, raw(Lid::first_multicast) - 1));
  }
  if (const std::uint64_t ports = 2 * (adapters + size.cables); ports > max_total_ports) {
    throw Error(fmt::format("that makes {} ports; the limit is {}", ports, max_total_ports));
  }
  adapters_per_host_ = size.adapters_per_host;
  adapters_.count = static_cast<unsigned>(adapters);
  nodes_.reserve(adapters + size.switches);
  for (std::uint64_t host = 0; host < size.hosts; ++host) {
    for (std::uint64_t index = 0; index < adapters_per_host_; ++index) {
      nodes_.push_back({.id = index == 0 ? fmt::format("host{}", host)
                                         : fmt::format("host{}-mlx5_{}", host, index),
                        .description = fmt::format("host{} mlx5_{}", host, index)});
    }
  }
}

NodeRow Plan::add_switches(std::string_view prefix, std::uint64_t count) {
  switch_rows_.push_back({static_cast<unsigned>(nodes_.size()), static_cast<unsigned>(count)});
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::string id = fmt::format("{}{}", prefix, index);
    nodes_.push_back({.id = id, .description = id});
  }
  return switch_rows_.back();
}

PortNumber Plan::take_port(NodeId node) {
  Planned& planned = nodes_[raw(node)];
  if (planned.used_ports == max_ports) {
    throw Error(fmt::format("{} would need more than {} ports", planned.id, max_ports));
  }
  return port_number(++planned.used_ports);
}

void Plan::attach(NodeId adapter, NodeId leaf) {
  host_cables_.push_back({{adapter, take_port(adapter)}, {leaf, take_port(leaf)}});
}

void Plan::join(NodeId one, NodeId other, std::uint64_t cables) {
  for (; cables > 0; --cables)
    cables_.push_back({{one, take_port(one)}, {other, take_port(other)}});
}

void Plan::lose_cables(std::uint64_t count) {
  if (count == 0) return;
  std::vector<std::size_t> order(cables_.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t left = order.size(); left > 1; --left) {
    std::swap(order[left - 1], order[draw(left)]);
  }
  // The cables of a random spanning forest stay.
  boost::disjoint_sets_with_storage<> parts(nodes_.size());
  std::erase_if(order, [&](std::size_t index) {
    const std::size_t one = parts.find_set(std::size_t{raw(cables_[index].one.node)});
    const std::size_t other = parts.find_set(std::size_t{raw(cables_[index].other.node)});
    if (one != other) parts.link(one, other);
    return one != other;
  });
  if (count > order.size()) {
    throw Error(fmt::format("missing={} would split the fabric; it can lose {} at most", count,
                            order.size()));
  }
  for (; count > 0; --count) cables_[order[order.size() - count]].one.port = PortNumber::none;
  std::erase_if(cables_, [](const Link& cable) { return cable.one.port == PortNumber::none; });
}

Topology Plan::build(Rate rate, unsigned switch_ports) const {
  Topology topology;
  topology.reserve(nodes_.size(), 2 * (host_cables_.size() + cables_.size()));
  const auto add_row = [&](NodeRow row, NodeType type, unsigned wanted) {
    const auto first = nodes_.begin() + row.first;
    const auto fullest =
        std::ranges::max_element(first, first + row.count, {}, &Planned::used_ports);
    if (row.count > 0 && wanted != 0 && fullest->used_ports > wanted) {
      throw Error(fmt::format("{} needs {} ports, but switch_ports is {}", fullest->id,
                              fullest->used_ports, wanted));
    }
    for (auto planned = first; planned != first + row.count; ++planned) {
      Node node = make_node(type, planned->id, std::max({wanted, fullest->used_ports, 1U}), rate);
      node.description = planned->description;
      node.vendor_id = generated_vendor;
      node.device_id = generated_device_id(type, rate.speed);
      topology.add_with_default_guids(std::move(node));
    }
  };
  add_row(adapters_, NodeType::adapter, 0);
  for (const NodeRow row : switch_rows_) add_row(row, NodeType::switch_node, switch_ports);
  for (const Link& cable : host_cables_) topology.connect(cable.one, cable.other);
  for (const Link& cable : cables_) topology.connect(cable.one, cable.other);
  return topology;
}

}  // namespace ibtwin::topology
