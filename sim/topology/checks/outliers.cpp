#include "sim/topology/checks/outliers.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <set>
#include <tuple>

#include "sim/topology/device_model.hpp"
#include "sim/topology/tiers.hpp"

namespace ibtwin::topology {
namespace {

/// Counts values, to tell which is the usual one.
template <class Value>
class Tally {
 public:
  void add(const Value& value) {
    ++counts_[value];
    ++total_;
  }
  [[nodiscard]] std::size_t total() const { return total_; }
  [[nodiscard]] std::size_t count(const Value& value) const {
    const auto found = counts_.find(value);
    return found == counts_.end() ? 0 : found->second;
  }
  /// The greatest of the most frequent. There must be one.
  [[nodiscard]] const Value& usual() const {
    return std::max_element(
               counts_.rbegin(), counts_.rend(),
               [](const auto& one, const auto& other) { return one.second < other.second; })
        ->first;
  }

 private:
  std::map<Value, std::size_t> counts_;
  std::size_t total_ = 0;
};

/// Links are alike if they join the same kinds of chip.
class LinkRates {
 public:
  explicit LinkRates(const Topology& topology)
      : topology_(topology), fastest_(topology.node_count()) {
    for (const Link& link : topology.links()) {
      const Rate rate = topology.rate(link);
      widths_.add(rate.width);
      by_chips_[chips_of(link)].add(key_of(rate));
      for (const auto& [near, far] : {link, Link{link.other, link.one}}) {
        fastest_[raw(near.node)] = std::max(fastest_[raw(near.node)], rate.speed);
        if (topology.node(near.node).is_switch())
          by_switch_[{near.node, chip_of(far)}].add(key_of(rate));
      }
    }
  }

  [[nodiscard]] std::optional<Rate> expected_of(const Link& link) const {
    const Rate rate = topology_.rate(link);
    const Tally<RateKey>& like = by_chips_.at(chips_of(link));
    const Rate usual{like.usual().second, like.usual().first};
    if (is_slower(rate, usual) && like.count(like.usual()) > like.count(key_of(rate)) &&
        !is_by_design(link.one, link.other, usual) && !is_by_design(link.other, link.one, usual)) {
      return usual;
    }
    // A link falls back to one lane when another fails. Few are built so.
    if (rate.width == Width::x1 && widths_.usual() != Width::x1)
      return Rate{widths_.usual(), rate.speed};
    return std::nullopt;
  }

 private:
  using Chip = std::pair<NodeType, std::uint16_t>;
  using RateKey = std::pair<Speed, Width>;

  static RateKey key_of(Rate rate) { return {rate.speed, rate.width}; }

  [[nodiscard]] Chip chip_of(End end) const {
    return {topology_.node(end.node).type, topology_.node(end.node).device_id};
  }
  [[nodiscard]] std::pair<Chip, Chip> chips_of(const Link& link) const {
    const Chip one = chip_of(link.one);
    const Chip other = chip_of(link.other);
    return {std::min(one, other), std::max(one, other)};
  }

  /// A switch of an unknown kind may be an old one, and a leaf may have split cables for all hosts.
  [[nodiscard]] bool is_by_design(End near, End far, Rate usual) const {
    constexpr std::size_t many_hosts = 4;
    const Node& node = topology_.node(near.node);
    if (!node.is_switch()) return false;
    if (node.device_id == 0 && fastest_[raw(near.node)] < usual.speed) return true;
    const std::size_t same =
        by_switch_.at({near.node, chip_of(far)}).count(key_of(topology_.rate({near, far})));
    return !topology_.node(far.node).is_switch() && same >= many_hosts &&
           2 * same > by_switch_.at({near.node, chip_of(far)}).total();
  }

  const Topology& topology_;
  std::vector<Speed> fastest_;
  Tally<Width> widths_;
  std::map<std::pair<Chip, Chip>, Tally<RateKey>> by_chips_;
  std::map<std::pair<NodeId, Chip>, Tally<RateKey>> by_switch_;
};

struct Uplinks {
  NodeId node{};
  std::map<NodeId, unsigned> by_upper;
  unsigned up = 0;
  unsigned down = 0;
};

/// Switches are of one pod if they share an upper switch, directly or through others of their tier.
std::map<std::size_t, std::vector<Uplinks>> pods_of(const Topology& topology) {
  const auto tiers = tiers_of(topology);
  // A switch is an element twice: for its cables up, and after all nodes for those down.
  const std::size_t count = topology.node_count();
  boost::disjoint_sets_with_storage<> sets(2 * count);
  std::vector<Uplinks> all;
  for (const NodeId id : topology.nodes()) {
    if (!tiers[raw(id)]) continue;
    Uplinks uplinks{id};
    for (const auto& [near, far] : cables_of(topology, id)) {
      if (tiers[raw(far.node)] < tiers[raw(id)]) ++uplinks.down;
      if (tiers[raw(far.node)] <= tiers[raw(id)]) continue;
      ++uplinks.up;
      ++uplinks.by_upper[far.node];
      sets.union_set(std::size_t{raw(id)}, count + raw(far.node));
    }
    if (uplinks.up > 0) all.push_back(std::move(uplinks));
  }
  std::map<std::size_t, std::vector<Uplinks>> pods;
  for (Uplinks& uplinks : all)
    pods[sets.find_set(std::size_t{raw(uplinks.node)})].push_back(std::move(uplinks));
  return pods;
}

void find_few_uplinks(const std::vector<Uplinks>& pod, std::vector<FewUplinks>& found) {
  Tally<unsigned> ups;
  Tally<unsigned> downs;
  std::map<NodeId, Tally<unsigned>> trunks;
  for (const Uplinks& each : pod) {
    ups.add(each.up);
    downs.add(each.down);
    for (const auto& [upper, cables] : each.by_upper) trunks[upper].add(cables);
  }
  for (const Uplinks& each : pod) {
    // A switch for a few storage or login nodes needs few uplinks.
    const bool is_small = 2 * each.down <= downs.usual() && 2 * each.up <= ups.usual();
    if (each.up >= ups.usual() || is_small) continue;
    FewUplinks few{each.node, each.up, ups.usual()};
    for (const auto& [upper, trunk] : trunks) {
      const auto own = each.by_upper.find(upper);
      const bool has_none = own == each.by_upper.end();
      if (has_none ? 2 * trunk.total() >= pod.size() : own->second < trunk.usual())
        few.short_of.push_back(upper);
    }
    found.push_back(std::move(few));
  }
}

/// The cables from one leaf's hosts, for those that have several adapters.
struct LeafHosts {
  std::vector<Link> cables;
  Tally<std::string_view> slots;
  Tally<std::size_t> adapters;

  [[nodiscard]] bool is_rail() const {
    constexpr std::size_t least_hosts = 3;
    const std::size_t alike = slots.count(slots.usual());
    return alike >= least_hosts && 3 * alike > 2 * slots.total();
  }
};

std::map<NodeId, LeafHosts> hosts_by_leaf(const Topology& topology, const Hosts& hosts) {
  std::map<NodeId, LeafHosts> leaves;
  for (const NodeId id : topology.nodes()) {
    const std::size_t adapters = hosts[hosts.host_of(id)].devices.size();
    if (adapters < 2 || !hosts.is_named(id)) continue;
    for (const Link& cable : cables_of(topology, id)) {
      LeafHosts& leaf = leaves[cable.other.node];
      leaf.cables.push_back(cable);
      leaf.slots.add(slot_of(hosts.device_of(id)));
      leaf.adapters.add(adapters);
    }
  }
  return leaves;
}

}  // namespace

std::vector<SlowLink> slow_links(const Topology& topology) {
  const LinkRates rates(topology);
  std::vector<SlowLink> slow;
  for (const Link& link : topology.links()) {
    if (is_slower(topology.rate(link), topology.enabled_rate(link))) {
      slow.push_back({link, topology.enabled_rate(link), true});
    } else if (const auto expected = rates.expected_of(link)) {
      const auto is_inside = [&](End end) { return is_aggregation_node(topology.node(end.node)); };
      if (!is_inside(link.one) && !is_inside(link.other)) slow.push_back({link, *expected});
    }
  }
  return slow;
}

std::vector<FewUplinks> uneven_uplinks(const Topology& topology) {
  std::vector<FewUplinks> found;
  for (const auto& [root, pod] : pods_of(topology)) find_few_uplinks(pod, found);
  std::ranges::stable_sort(found, std::greater(),
                           [](const FewUplinks& few) { return few.usual - few.uplinks; });
  return found;
}

RailCheck check_rails(const Topology& topology, const Hosts& hosts) {
  RailCheck check;
  for (const auto& [node, leaf] : hosts_by_leaf(topology, hosts)) {
    if (!leaf.is_rail()) continue;
    check.has_rails = true;
    const std::string_view rail = leaf.slots.usual();
    const auto is_on_rail = [&](const Link& cable) {
      return slot_of(hosts.device_of(cable.one.node)) == rail;
    };
    const NodeId example = std::ranges::find_if(leaf.cables, is_on_rail)->one.node;
    for (const Link& cable : leaf.cables) {
      // A management host has fewer adapters than there are rails, and may be cabled anywhere.
      const std::size_t adapters = hosts[hosts.host_of(cable.one.node)].devices.size();
      if (!is_on_rail(cable) && 2 * adapters > leaf.adapters.usual())
        check.wrong.push_back({cable, hosts.device_of(example).name});
    }
  }
  return check;
}

std::vector<OldFirmware> mixed_firmware(const Topology& topology) {
  using Board = std::tuple<NodeType, std::uint16_t, std::string>;
  std::map<Board, std::map<FirmwareVersion, std::vector<NodeId>>> boards;
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    if (!node.firmware || is_aggregation_node(node)) continue;
    boards[{node.type, node.device_id, node.firmware->board_id}][node.firmware->version].push_back(
        id);
  }
  std::vector<OldFirmware> found;
  for (const auto& [board, versions] : boards) {
    const FirmwareVersion newest = versions.rbegin()->first;
    for (const auto& [version, nodes] : versions) {
      if (version != newest)
        found.push_back({nodes, {version, std::get<std::string>(board)}, newest});
    }
  }
  return found;
}

}  // namespace ibtwin::topology
