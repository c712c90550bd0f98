#include "sim/topology/checks/diff.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/tiers.hpp"

namespace ibtwin::topology {
namespace {

/// The cables of a topology, each with the end that is nearer to the hosts first.
class CableList {
 public:
  explicit CableList(const NamedTopology& side) : directors_(side.topology.node_count()) {
    const Topology& topology = side.topology;
    const auto tiers = tiers_of(topology);
    const auto rank = [&](End end) {
      return std::tuple(topology.node(end.node).is_switch(), tiers[raw(end.node)], end);
    };
    for (const NodeId id : topology.nodes()) {
      for (const Link& cable : cables_of(topology, id)) {
        if (rank(cable.one) < rank(cable.other)) cables.push_back(cable);
      }
      // A chip of a director is called DIRECTOR/BOARD/CHIP.
      const std::string label = topology.node(id).is_switch() ? side.hosts.label_of(id) : "";
      if (std::ranges::count(label, '/') < 2) continue;
      directors_[raw(id)] = lower_case(label.substr(0, label.find('/')));
      has_inside_.emplace(directors_[raw(id)], false);
    }
    for (const Link& cable : cables) {
      if (is_inside(cable)) has_inside_[director_of(cable.one.node)] = true;
    }
  }

  std::vector<Link> cables;

  [[nodiscard]] const std::string& director_of(NodeId node) const { return directors_[raw(node)]; }
  [[nodiscard]] bool is_inside(const Link& cable) const {
    return !director_of(cable.one.node).empty() &&
           director_of(cable.one.node) == director_of(cable.other.node);
  }
  /// As a cabling plan does.
  [[nodiscard]] bool shows_only_outside_of(const std::string& director) const {
    const auto found = has_inside_.find(director);
    return found != has_inside_.end() && !found->second;
  }

 private:
  std::vector<std::string> directors_;
  std::map<std::string, bool> has_inside_;
};

/// A plan without rates leaves all links at the default.
bool states_rates(const Topology& topology) {
  return std::ranges::any_of(topology.links(), [&](const Link& link) {
    return topology.rate(link) != Rate{} || !is_default_guid(topology.node(link.one.node).guid);
  });
}

class Differ {
 public:
  Differ(const NamedTopology& old, const NamedTopology& fresh)
      : old_(old.topology),
        new_(fresh.topology),
        old_list_(old),
        new_list_(fresh),
        compares_rates_(states_rates(new_)),
        diff_{.matching = match_nodes(old, fresh)} {}

  Diff run() && {
    diff_.missing = compared_cables(old_list_, new_list_);
    std::erase_if(diff_.missing, [&](const Link& cable) { return take_unchanged(cable); });
    // Of two cables that were swapped at a switch, each is still the cable of its host.
    std::erase_if(diff_.missing, [&](const Link& cable) { return take_moved(cable); });
    std::erase_if(diff_.missing, [&](const Link& cable) {
      return take_moved({cable.other, cable.one});
    });
    diff_.added = compared_cables(new_list_, old_list_);
    std::erase_if(diff_.added, [&](const Link& cable) { return taken_.contains(cable.one); });
    diff_.missing_nodes = lone_nodes(old_, diff_.matching.in_new, old_list_, new_list_);
    diff_.added_nodes = lone_nodes(new_, diff_.matching.in_old, new_list_, old_list_);
    return std::move(diff_);
  }

 private:
  std::vector<Link> compared_cables(const CableList& own, const CableList& other) {
    std::vector<Link> cables = own.cables;
    diff_.not_compared += std::erase_if(cables, [&](const Link& cable) {
      return own.is_inside(cable) && other.shows_only_outside_of(own.director_of(cable.one.node));
    });
    return cables;
  }

  static std::vector<NodeId> lone_nodes(const Topology& topology,
                                        const std::vector<std::optional<NodeId>>& partners,
                                        const CableList& own, const CableList& other) {
    std::vector<NodeId> nodes = topology.nodes();
    std::erase_if(nodes, [&](NodeId id) {
      return partners[raw(id)] || is_aggregation_node(topology.node(id)) ||
             other.shows_only_outside_of(own.director_of(id));
    });
    return nodes;
  }

  /// The cable that the new topology has at a port of the old one.
  [[nodiscard]] std::optional<Link> cable_now_at(End old) const {
    const auto node = diff_.matching.in_new[raw(old.node)];
    if (!node || raw(old.port) > new_.node(*node).port_count()) return std::nullopt;
    const End near{*node, old.port};
    const auto far = new_.peer(near);
    if (!far || is_aggregation_node(new_.node(far->node))) return std::nullopt;
    return Link{near, *far};
  }

  /// Gives false if the cable is slower than it was.
  bool take(const Diff::Change& change) {
    taken_.insert({change.fresh.one, change.fresh.other});
    if (!compares_rates_ || !is_slower(new_.rate(change.fresh), old_.rate(change.old))) return true;
    diff_.slower.push_back(change);
    return false;
  }

  bool take_unchanged(const Link& old) {
    const auto fresh = cable_now_at(old.one);
    if (!fresh || diff_.matching.in_old[raw(fresh->other.node)] != old.other.node ||
        fresh->other.port != old.other.port) {
      return false;
    }
    if (take({old, *fresh})) ++diff_.unchanged;
    return true;
  }

  bool take_moved(const Link& old) {
    const auto fresh = cable_now_at(old.one);
    if (!fresh || taken_.contains(fresh->one)) return false;
    diff_.moved.push_back({old, *fresh});
    take(diff_.moved.back());
    return true;
  }

  const Topology& old_;
  const Topology& new_;
  const CableList old_list_;
  const CableList new_list_;
  bool compares_rates_;
  Diff diff_;
  /// Both ends of each new cable that an old one accounts for.
  std::set<End> taken_;
};

}  // namespace

Diff diff(const NamedTopology& old, const NamedTopology& fresh) { return Differ(old, fresh).run(); }

}  // namespace ibtwin::topology
