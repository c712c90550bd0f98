#include "sim/topology/checks/matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/tiers.hpp"

namespace ibtwin::topology {
namespace {

/// What one round knows a node by. Nodes match if they share a key that no other node has.
using MatchKeys = std::vector<std::string> (*)(const NamedTopology&, NodeId);

std::vector<std::string> by_node_guid(const NamedTopology& side, NodeId id) {
  const Guid guid = side.topology.node(id).guid;
  if (is_default_guid(guid)) return {};
  return {std::to_string(raw(guid))};
}

/// Some formats know an adapter only by its ports.
std::vector<std::string> by_port_guids(const NamedTopology& side, NodeId id) {
  std::vector<std::string> keys;
  if (side.topology.node(id).is_switch()) return keys;
  for (const Link& cable : cables_of(side.topology, id)) {
    const Guid guid = side.topology.port(cable.one).guid;
    if (!is_default_guid(guid)) keys.push_back(std::to_string(raw(guid)));
  }
  return keys;
}

std::vector<std::string> by_description(const NamedTopology& side, NodeId id) {
  return {lower_case(trim(side.topology.node(id).description))};
}

/// "leaf1" is "MF0;LEAF1:MQM8700/U1", and "node1 HCA-2" is "node1 mlx5_1".
std::vector<std::string> by_label(const NamedTopology& side, NodeId id) {
  if (side.topology.node(id).is_switch()) return {lower_case(side.hosts.label_of(id))};
  return {fmt::format("{} {}", lower_case(side.hosts[side.hosts.host_of(id)].name),
                      slot_of(side.hosts.device_of(id)))};
}

/// Only a host with a single adapter has this key to itself.
std::vector<std::string> by_host(const NamedTopology& side, NodeId id) {
  return {lower_case(side.hosts[side.hosts.host_of(id)].name)};
}

/// Two net files may describe many nodes alike, and still give them the same ids.
std::vector<std::string> by_id(const NamedTopology& side, NodeId id) {
  const Node& node = side.topology.node(id);
  return {fmt::format("{} {}", node.id, trim(node.description))};
}

class Matcher {
 public:
  Matcher(const NamedTopology& old, const NamedTopology& fresh) : old_(old), new_(fresh) {
    matching_.in_new.resize(old.topology.node_count());
    matching_.in_old.resize(fresh.topology.node_count());
  }

  Matching run() && {
    for (const MatchKeys keys : {by_node_guid, by_port_guids}) match_by(keys);
    const std::size_t matched_by_guid = matched_.size();
    for (const MatchKeys keys : {by_description, by_label, by_host, by_id}) match_by(keys);
    match_by_cables();
    for (std::size_t index = matched_by_guid; index < matched_.size(); ++index) {
      const auto [old, fresh] = matched_[index];
      if (!is_default_guid(old_.topology.node(old).guid) &&
          !is_default_guid(new_.topology.node(fresh).guid)) {
        matching_.replacements.push_back(fresh);
      }
    }
    return std::move(matching_);
  }

 private:
  static constexpr NodeId several{UINT32_MAX};

  static std::unordered_map<std::string, NodeId> index_of(const NamedTopology& side,
                                                          MatchKeys keys) {
    std::unordered_map<std::string, NodeId> index;
    for (const NodeId id : side.topology.nodes()) {
      if (is_aggregation_node(side.topology.node(id))) continue;
      for (std::string& key : keys(side, id)) {
        const auto entry = index.try_emplace(std::move(key), id).first;
        if (entry->second != id) entry->second = several;
      }
    }
    return index;
  }

  [[nodiscard]] bool may_pair(NodeId old, NodeId fresh) const {
    return !matching_.in_new[raw(old)] && !matching_.in_old[raw(fresh)] &&
           old_.topology.node(old).is_switch() == new_.topology.node(fresh).is_switch();
  }

  void pair(NodeId old, NodeId fresh) {
    if (!may_pair(old, fresh)) return;
    matching_.in_new[raw(old)] = fresh;
    matching_.in_old[raw(fresh)] = old;
    matched_.emplace_back(old, fresh);
  }

  void match_by(MatchKeys keys) {
    const auto old_index = index_of(old_, keys);
    const auto new_index = index_of(new_, keys);
    for (const NodeId id : old_.topology.nodes()) {
      if (matching_.in_new[raw(id)]) continue;
      for (const std::string& key : keys(old_, id)) {
        const auto own = old_index.find(key);
        const auto other = new_index.find(key);
        if (own != old_index.end() && own->second == id && other != new_index.end() &&
            other->second != several) {
          pair(id, other->second);
        }
      }
    }
  }

  /// The node that has taken most of those places of an old one that are on matched nodes.
  [[nodiscard]] std::optional<NodeId> successor_of(NodeId old) const {
    std::map<NodeId, unsigned> votes;
    unsigned places = 0;
    for (const auto& [near, far] : cables_of(old_.topology, old)) {
      const auto neighbour = matching_.in_new[raw(far.node)];
      if (!neighbour || raw(far.port) > new_.topology.node(*neighbour).port_count()) continue;
      const auto found = new_.topology.peer({*neighbour, far.port});
      if (!found) continue;
      ++places;
      ++votes[found->node];
    }
    for (const auto& [fresh, count] : votes) {
      if (2 * count <= places || !may_pair(old, fresh) ||
          is_aggregation_node(new_.topology.node(fresh))) {
        continue;
      }
      // Another host in a host's place is a wrong cable.
      const bool are_named = old_.hosts.is_named(old) && new_.hosts.is_named(fresh);
      if (!are_named || old_.topology.node(old).is_switch()) return fresh;
    }
    return std::nullopt;
  }

  /// Outwards from the nodes that are matched, one cable a round.
  void match_by_cables() {
    for (std::size_t done = 0; done < matched_.size();) {
      std::set<NodeId> neighbours;
      for (; done < matched_.size(); ++done) {
        for (const Link& cable : cables_of(old_.topology, matched_[done].first)) {
          if (!matching_.in_new[raw(cable.other.node)]) neighbours.insert(cable.other.node);
        }
      }
      for (const NodeId old : neighbours) {
        if (const auto fresh = successor_of(old)) pair(old, *fresh);
      }
    }
  }

  const NamedTopology& old_;
  const NamedTopology& new_;
  Matching matching_;
  std::vector<std::pair<NodeId, NodeId>> matched_;
};

}  // namespace

Matching match_nodes(const NamedTopology& old, const NamedTopology& fresh) {
  return Matcher(old, fresh).run();
}

}  // namespace ibtwin::topology
