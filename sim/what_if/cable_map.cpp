#include "sim/what_if/cable_map.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <set>

#include "sim/fabric/fabric.hpp"
#include "sim/topology/tiers.hpp"

namespace ibtwin::what_if {

using Parts = boost::disjoint_sets_with_storage<>;

Outage operator+(Outage one, const Outage& other) {
  one.nodes.insert(one.nodes.end(), other.nodes.begin(), other.nodes.end());
  one.cables.insert(one.cables.end(), other.cables.begin(), other.cables.end());
  return one;
}

bool Damage::keeps(End end_port) const {
  return std::ranges::binary_search(end_port.port == PortNumber::management ? switches : ports,
                                    end_port);
}

std::vector<HostId> Damage::hosts_lost() const {
  std::vector<HostId> lost;
  for (const auto& [id, host] : hosts) {
    if (host.ports_left == 0) lost.push_back(id);
  }
  return lost;
}

CableMap::CableMap(topology::Topology described, const fabric::Fabric& fabric)
    : topology(std::move(described)) {
  const auto tiers = topology::tiers_of(topology);
  std::vector<topology::Link> links;
  for (const NodeId id : topology.nodes()) {
    const bool is_switch = topology.node(id).is_switch();
    if (is_switch) vertices_.push_back({{id}, true, tiers[raw(id)].value_or(0)});
    top_tier_ = std::max(top_tier_, tiers[raw(id)].value_or(0));
    for (const topology::Link& link : cables_of(topology, id)) {
      if (!is_switch) vertices_.push_back({link.one});
      if (link.one < link.other) links.push_back(link);
    }
  }
  Parts subnets(vertices_.size());
  for (const topology::Link& link : links) {
    const fabric::Port& port = fabric[fabric[link.one.node].port(link.one.port)];
    const Cable cable{link, vertex_at(link.one), vertex_at(link.other),
                      hundreds_of_megabits(port.rate())};
    subnets.union_set(cable.one, cable.other);
    if (port.state() != wire::PortState::down) cables_.push_back(cable);
  }
  for (std::size_t at = 0; at < vertices_.size(); ++at) vertices_[at].subnet = subnets.find_set(at);
  is_kept_at_start_ = largest_parts(cables_);
  std::erase_if(cables_, [&](const Cable& cable) { return !is_kept_at_start_[cable.one]; });
}

/// A switch's port 0 comes before its other ports, which have no vertex.
std::size_t CableMap::vertex_at(End end) const {
  const auto after = std::ranges::upper_bound(vertices_, end, {}, &Vertex::end);
  return after == vertices_.begin() ? 0 : after - vertices_.begin() - 1;
}

bool CableMap::share_subnet(End one, End other) const {
  return vertices_[vertex_at(one)].subnet == vertices_[vertex_at(other)].subnet;
}

std::vector<topology::Link> CableMap::cables() const {
  std::vector<topology::Link> links;
  for (const Cable& cable : cables_) links.push_back(cable.link);
  return links;
}

std::size_t CableMap::switch_cable_count() const {
  return std::ranges::count_if(cables_, [&](const Cable& cable) { return joins_switches(cable); });
}

std::size_t CableMap::host_count() const {
  std::set<HostId> found;
  for (std::size_t at = 0; at < vertices_.size(); ++at) {
    const NodeId node = vertices_[at].end.node;
    if (is_kept_at_start_[at] && topology.node(node).type == NodeType::adapter)
      found.insert(hosts.host_of(node));
  }
  return found.size();
}

std::vector<bool> CableMap::largest_parts(const std::vector<Cable>& working) const {
  Parts parts(vertices_.size());
  for (const Cable& cable : working) parts.union_set(cable.one, cable.other);
  // By part: its ports, and whether it has the default host, which decides a tie.
  std::vector<std::pair<std::size_t, bool>> sizes(vertices_.size());
  const NodeId origin = hosts.default_node();
  for (const Cable& cable : working) {
    auto& [ports, has_origin] = sizes[parts.find_set(cable.one)];
    for (const std::size_t at : {cable.one, cable.other}) {
      ports += vertices_[at].is_switch ? 0 : 1;
      has_origin = has_origin || vertices_[at].end.node == origin;
    }
  }
  std::vector<std::optional<std::size_t>> largest(vertices_.size());
  for (const Cable& cable : working) {
    const std::size_t part = parts.find_set(cable.one);
    std::optional<std::size_t>& best = largest[vertices_[cable.one].subnet];
    if (!best || sizes[part] > sizes[*best]) best = part;
  }
  std::vector<bool> is_kept(vertices_.size());
  for (std::size_t at = 0; at < vertices_.size(); ++at)
    is_kept[at] = largest[vertices_[at].subnet] == parts.find_set(at);
  return is_kept;
}

/// At tier 0 each switch stands alone. Above, a pod is all that hangs together up to that tier.
std::optional<Oversubscription> CableMap::worst_of_tier(const std::vector<Cable>& working,
                                                        unsigned tier) const {
  Parts pods(vertices_.size());
  for (const Cable& cable : working) {
    const unsigned upper = std::max(vertices_[cable.one].tier, vertices_[cable.other].tier);
    if (!joins_switches(cable) || (tier > 0 && upper <= tier))
      pods.union_set(cable.one, cable.other);
  }
  struct Capacity {
    std::uint64_t hosts = 0;
    std::uint64_t outward = 0;
    std::uint64_t hosts_of_subnet = 0;
  };
  std::vector<Capacity> capacities(vertices_.size());
  for (const Cable& cable : working) {
    const std::size_t one = pods.find_set(cable.one);
    const std::size_t other = pods.find_set(cable.other);
    if (!joins_switches(cable)) {
      capacities[one].hosts += cable.capacity;
      capacities[vertices_[cable.one].subnet].hosts_of_subnet += cable.capacity;
    } else if (one != other) {
      capacities[one].outward += cable.capacity;
      capacities[other].outward += cable.capacity;
    }
  }
  std::optional<Oversubscription> worst;
  for (std::size_t at = 0; at < vertices_.size(); ++at) {
    const Vertex& vertex = vertices_[at];
    if (!vertex.is_switch || vertex.tier != tier) continue;
    const Capacity& own = capacities[pods.find_set(at)];
    if (own.hosts == 0 || own.outward == 0) continue;
    // The hosts outside such a pod could not take all that it sends.
    if (tier > 0 && 2 * own.hosts > capacities[vertex.subnet].hosts_of_subnet) continue;
    const double ratio = static_cast<double>(own.hosts) / static_cast<double>(own.outward);
    if (!worst || ratio > worst->ratio) worst = {ratio, vertex.end.node, tier > 0};
  }
  return worst;
}

void CableMap::count_ports(const std::vector<bool>& is_kept, Damage& damage) const {
  for (std::size_t at = 0; at < vertices_.size(); ++at) {
    const End end = vertices_[at].end;
    if (is_kept[at]) {
      (vertices_[at].is_switch ? damage.switches : damage.ports).push_back(end);
    } else if (is_kept_at_start_[at] && topology.node(end.node).type == NodeType::adapter) {
      damage.hosts[hosts.host_of(end.node)].ports_lost.push_back(end);
    }
  }
  for (const End end : damage.ports) {
    const auto host = damage.hosts.find(hosts.host_of(end.node));
    if (host != damage.hosts.end()) ++host->second.ports_left;
  }
}

Damage CableMap::damage(const Outage& outage) const {
  const std::set<NodeId> dead(outage.nodes.begin(), outage.nodes.end());
  const std::set<End> pulled(outage.cables.begin(), outage.cables.end());
  const auto is_out = [&](End end) { return dead.contains(end.node) || pulled.contains(end); };
  Damage damage;
  std::vector<Cable> working;
  working.reserve(cables_.size());
  double all = 0;
  double lost = 0;
  for (const Cable& cable : cables_) {
    const double capacity = joins_switches(cable) ? static_cast<double>(cable.capacity) : 0;
    all += capacity;
    if (is_out(cable.link.one) || is_out(cable.link.other)) {
      damage.cables_lost.push_back(cable.link);
      damage.switch_cables_lost += joins_switches(cable) ? 1 : 0;
      lost += capacity;
    } else {
      working.push_back(cable);
    }
  }
  damage.switch_capacity_lost = all > 0 ? lost / all : 0;

  const std::vector<bool> is_kept = largest_parts(working);
  count_ports(is_kept, damage);
  std::erase_if(working, [&](const Cable& cable) { return !is_kept[cable.one]; });
  for (unsigned tier = 0; tier < std::max(top_tier_, 1U); ++tier) {
    const auto worst = worst_of_tier(working, tier);
    if (worst && (!damage.worst || worst->ratio > damage.worst->ratio)) damage.worst = worst;
  }
  return damage;
}

}  // namespace ibtwin::what_if
