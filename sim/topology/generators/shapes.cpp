#include "sim/topology/generators/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace ibtwin::topology::shapes {
namespace {

using Count = std::uint64_t;

/// The switches that have hosts. Each `rails` of them in a row share their hosts.
struct Edge {
  std::string_view prefix;
  Count switches = 0;
  Count hosts_per_switch = 0;
  Count rails = 1;
};

/// Starts the plan with the hosts, on the lowest ports of their switches.
NodeRow start(Plan& plan, const Values& values, const Edge& edge, Count other_switches,
              Count cables) {
  const Count per_rail = values.at("adapters");
  const Count hosts = edge.switches / edge.rails * edge.hosts_per_switch;
  plan.start({.hosts = hosts,
              .adapters_per_host = per_rail * edge.rails,
              .switches = edge.switches + other_switches,
              .cables = cables});
  const NodeRow row = plan.add_switches(edge.prefix, edge.switches);
  for (Count host = 0; host < hosts; ++host) {
    const Count first = host / edge.hosts_per_switch * edge.rails;
    for (Count index = 0; index < per_rail * edge.rails; ++index) {
      plan.attach(plan.adapter(host, index), row[first + index / per_rail]);
    }
  }
  return row;
}

NodeRow start_flat(Plan& plan, const Values& values, Count switches, Count cables) {
  return start(plan, values, {"switch", switches, values.at("hosts_per_switch")}, 0, cables);
}

void check_rails(Count leaves, Count rails) {
  if (leaves % rails != 0) {
    throw Error(fmt::format("{} leaves cannot be shared evenly among {} rails", leaves, rails));
  }
}

/// Joins every leaf to every spine within each of `groups` equal parts of the two rows.
void join_levels(Plan& plan, NodeRow leaves, NodeRow spines, Count groups, Count cables) {
  const Count spines_in_group = spines.count / groups;
  for (Count leaf = 0; leaf < leaves.count; ++leaf) {
    const Count first = leaf / (leaves.count / groups) * spines_in_group;
    for (Count spine = first; spine < first + spines_in_group; ++spine) {
      plan.join(leaves[leaf], spines[spine], cables);
    }
  }
}

/// Joins every two groups, whose switches take turns.
void join_groups(Plan& plan, NodeRow switches, Count groups, Count cables) {
  const Count size = switches.count / groups;
  std::vector<Count> turns(groups);
  const auto next_in = [&](Count group) { return switches[group * size + turns[group]++ % size]; };
  for (Count one = 0; one < groups; ++one) {
    for (Count other = one + 1; other < groups; ++other) {
      for (Count cable = 0; cable < cables; ++cable) plan.join(next_in(one), next_in(other));
    }
  }
}

Count pairs(Count count) { return count * (count - 1) / 2; }

/// In each dimension a switch has one port upwards and the next one downwards.
void grid(Plan& plan, const Values& values, std::initializer_list<Count> sizes, bool wraps) {
  Count count = 1;
  for (const Count size : sizes) count *= size;
  Count cables = 0;
  for (const Count size : sizes) cables += size == 1 ? 0 : count - (wraps ? 0 : count / size);
  const NodeRow switches = start_flat(plan, values, count, cables);
  Count stride = 1;
  for (const Count size : sizes) {
    for (Count index = 0; size > 1 && index < count; ++index) {
      const PortNumber up = plan.take_port(switches[index]);
      const PortNumber down = plan.take_port(switches[index]);
      const bool is_last = index / stride % size == size - 1;
      const Count next = is_last ? index - (size - 1) * stride : index + stride;
      if (wraps || !is_last) plan.join(End{switches[index], up}, End{switches[next], down});
    }
    stride *= size;
  }
}

}  // namespace

void fat_tree(Plan& plan, const Values& values) {
  const Edge edge{"leaf", values.at("leaves"), values.at("hosts_per_leaf"), values.at("rails")};
  const Count spines = values.at("spines");
  const Count links = values.at("links");
  check_rails(edge.switches, edge.rails);
  if (spines == 0 && edge.switches > edge.rails) throw Error("several leaves need a spine");
  const NodeRow leaves = start(plan, values, edge, spines, edge.switches * spines * links);
  join_levels(plan, leaves, plan.add_switches("spine", spines), 1, links);
}

void fat_tree3(Plan& plan, const Values& values) {
  const Count k = values.at("k");
  if (k % 2 != 0) throw Error(fmt::format("k must be even, not {}", k));
  const Count half = k / 2;
  const Count pods = values.at("pods") == 0 ? k : values.at("pods");
  const Count hosts = values.at("hosts_per_leaf") == 0 ? half : values.at("hosts_per_leaf");
  const Edge edge{"leaf", pods * half, hosts, values.at("rails")};
  check_rails(edge.switches, edge.rails);
  const NodeRow leaves = start(plan, values, edge, (pods + half) * half, 2 * pods * half * half);
  const NodeRow spines = plan.add_switches("spine", pods * half);
  const NodeRow cores = plan.add_switches("core", half * half);
  join_levels(plan, leaves, spines, pods, 1);
  for (Count spine = 0; spine < spines.count; ++spine) {
    for (Count up = 0; up < half; ++up) plan.join(spines[spine], cores[spine % half * half + up]);
  }
}

void torus(Plan& plan, const Values& values) {
  grid(plan, values, {values.at("x"), values.at("y"), values.at("z")}, true);
}

void mesh(Plan& plan, const Values& values) {
  grid(plan, values, {values.at("x"), values.at("y"), values.at("z")}, false);
}

void ring(Plan& plan, const Values& values) { grid(plan, values, {values.at("switches")}, true); }

void hypercube(Plan& plan, const Values& values) {
  const Count dimensions = values.at("dimensions");
  const Count count = Count{1} << dimensions;
  const NodeRow switches = start_flat(plan, values, count, count * dimensions / 2);
  for (Count bit = 1; bit < count; bit *= 2) {
    for (Count index = 0; index < count; ++index) {
      if ((index & bit) == 0) plan.join(switches[index], switches[index | bit]);
    }
  }
}

void dragonfly(Plan& plan, const Values& values) {
  const Count groups = values.at("groups");
  const Count size = values.at("switches_per_group");
  const Count links = values.at("global_links");
  const NodeRow switches =
      start_flat(plan, values, groups * size, groups * pairs(size) + pairs(groups) * links);
  for (Count one = 0; one < switches.count; ++one) {
    for (Count other = one + 1; other % size != 0; ++other) {
      plan.join(switches[one], switches[other]);
    }
  }
  join_groups(plan, switches, groups, links);
}

void dragonfly_plus(Plan& plan, const Values& values) {
  const Count groups = values.at("groups");
  const Count spines_in_group = values.at("spines_per_group");
  const Count links = values.at("global_links");
  const Edge edge{"leaf", groups * values.at("leaves_per_group"), values.at("hosts_per_leaf")};
  const NodeRow leaves = start(plan, values, edge, groups * spines_in_group,
                               edge.switches * spines_in_group + pairs(groups) * links);
  const NodeRow spines = plan.add_switches("spine", groups * spines_in_group);
  join_levels(plan, leaves, spines, groups, 1);
  join_groups(plan, spines, groups, links);
}

void random_graph(Plan& plan, const Values& values) {
  const Count count = values.at("switches");
  const Count degree = values.at("degree");
  const NodeRow switches = start_flat(plan, values, count, count * degree / 2);
  // A switch is in here once for each port that it has left.
  std::vector<NodeId> free_ports(degree, switches[0]);
  const auto take_any = [&] {
    std::swap(free_ports[plan.draw(free_ports.size())], free_ports.back());
    const NodeId taken = free_ports.back();
    free_ports.pop_back();
    return taken;
  };
  // A tree first, so that it is connected.
  for (Count index = 1; index < count; ++index) {
    plan.join(take_any(), switches[index]);
    free_ports.insert(free_ports.end(), degree - 1, switches[index]);
  }
  while (free_ports.size() >= 2) {
    const NodeId one = take_any();
    const NodeId other = take_any();
    if (one != other) plan.join(one, other);
  }
}

void back_to_back(Plan& plan, const Values& values) {
  const Count adapters = values.at("adapters");
  const Count links = values.at("links");
  plan.start({.hosts = 2, .adapters_per_host = adapters, .cables = adapters * links});
  for (Count index = 0; index < adapters; ++index) {
    plan.join(plan.adapter(0, index), plan.adapter(1, index), links);
  }
}

}  // namespace ibtwin::topology::shapes
