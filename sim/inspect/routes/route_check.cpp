#include "sim/inspect/routes/route_check.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "sim/fabric/packets/route.hpp"
#include "sim/inspect/routes/switch_distances.hpp"

namespace ibtwin::inspect {
namespace {

std::vector<fabric::PortId> ports_to_check(const fabric::Fabric& fabric, const RoutingView& view,
                                           const RouteCheck::Options& options) {
  if (options.only_ports) return *options.only_ports;
  std::vector<fabric::PortId> ports;
  for (std::uint32_t index = 0; index < view.ports.size(); ++index) {
    const fabric::PortId id{index};
    const bool is_wanted =
        view[id].owner != view.no_switch
            ? options.with_switches && view[id].number == PortNumber::management
            : view[id].peer != fabric::PortId::none &&
                  (options.with_aggregation_nodes || !fabric.node_of(id).is_aggregation_node);
    if (is_wanted) ports.push_back(id);
  }
  return ports;
}

}  // namespace

/// All routes to one LID form a tree of switches, so each switch is looked at once for each
/// destination. The sources on a switch are followed as a group, so no work is left for each pair.
/// Destinations are taken in batches, so that a source's switch is fetched from memory
/// once for all of them.
class RouteCheck::Work {
  using PortId = fabric::PortId;
  using Cause = Obstacle::Cause;
  static constexpr std::uint32_t no_switch = RoutingView::no_switch;

 public:
  Work(const fabric::Fabric& fabric, const Options& options)
      : view(fabric),
        islands(view.islands(options.only_connected)),
        fabric_(fabric),
        assumed_sl_(options.assumed_sl),
        ignores_dead_ports_(options.only_connected),
        multicast_groups_(multicast_groups(view)),
        sources_(fabric, view, islands, ports_to_check(fabric, view, options), assumed_sl_) {
    report.loads.resize(view.ports.size());
    for (const SourceGroup& group : sources_.all()) {
      for (const PortId id : group.ports) add_targets(id);
    }
  }

  [[nodiscard]] std::optional<Target> next_target() const {
    if (done_ >= targets_.size() || view.at_end_port(targets_[done_].port).cause != Cause::none)
      return std::nullopt;
    return targets_[done_];
  }

  void step(const LevelsBySource* levels) {
    if (done_ < targets_.size()) {
      add_to_batch(targets_[done_], levels);
      if (done_ + 1 == targets_.size()) check_batch();
    } else if (const std::size_t group = done_ - targets_.size(); group < multicast_groups_) {
      const TreeCheck tree =
          check_tree(view, islands, static_cast<unsigned>(group), ignores_dead_ports_);
      report.multicast_groups += tree.is_used ? 1 : 0;
      std::ranges::copy(tree.faults, std::back_inserter(report.broken_trees));
    } else {
      count_arrivals();
      report.credit_loops = dependencies_.loops();
    }
    ++done_;
  }

  [[nodiscard]] std::size_t done() const { return done_; }
  [[nodiscard]] std::size_t steps() const { return targets_.size() + multicast_groups_ + 1; }

  const RoutingView view;
  const std::vector<std::uint32_t> islands;
  RouteReport report;

 private:
  static constexpr std::uint32_t max_batch = 128;
  /// A switch's number times `max_batch`, plus a destination's place in the batch.
  using HopId = std::uint32_t;
  static constexpr HopId no_hop = UINT32_MAX;

  struct Destination {
    Target target;
    Obstacle obstacle;
    const SourceGroup* group = nullptr;
    /// By switch.
    std::span<const std::uint16_t> distances;
    RouteReport::Detour worst;
  };

  /// What a switch does with packets for one destination.
  struct Hop {
    /// The rest is from an earlier batch unless this equals `stamp_`.
    std::uint32_t stamp = 0;
    PortId exit = PortId::none;
    HopId next = no_hop;
    std::uint32_t paths = 0;
    Obstacle obstacle;
    /// Links between switches that are still to cross.
    std::uint16_t length = 0;
    /// It is on the route that is being explored, so coming to it again is a loop.
    bool is_open = false;
    /// An SL and a VL of the exit, from which the rest of the way is in the dependencies already.
    std::int16_t followed = -1;
    // Copies from the exit, which would seldom be in the processor's cache.
    PortNumber exit_number{};
    bool lane_depends_on_entry = false;
  };

  /// What the paths from a group with one SL have in common.
  struct Start {
    PortId first_port = PortId::none;
    std::uint32_t count = 0;
    std::uint32_t at = no_switch;
    unsigned sl = 0;
  };

  /// What those paths meet at one exit of their switch.
  struct FirstLink {
    Channel channel;
    /// None unless the link takes them to a switch.
    std::uint32_t next_switch = no_switch;
    PortNumber peer_number{};
    /// For how many destinations of the batch they have joined a known route there.
    std::uint64_t joined = 0;
  };

  /// Those from a group to one destination.
  struct Paths {
    /// The first of them.
    Flow flow;
    std::uint32_t count = 0;
    HopId first = no_hop;
  };

  void add_targets(PortId id) {
    ++report.end_ports;
    const unsigned lids = is_unicast(view[id].lid) ? 1U << view[id].lmc : 1;
    for (unsigned bits = 0; bits < lids; ++bits)
      targets_.push_back({id, static_cast<Lid>(raw(view[id].lid) + bits)});
  }

  void count_arrivals() {
    for (const SourceGroup& group : sources_.all()) {
      for (const PortId id : group.ports) report.loads[raw(id)] += group.arrivals;
    }
  }

  void add_to_batch(const Target& target, const LevelsBySource* levels) {
    const Obstacle obstacle = view.at_end_port(target.port);
    const bool has_other_levels = obstacle.cause == Cause::none && !sources_.are_for(levels);
    const auto place = [&](PortId id) {
      return std::pair(islands[raw(id)], view.switch_at(id) / SwitchDistances::batch_size);
    };
    if (!batch_.empty() && (has_other_levels || batch_.size() == max_batch ||
                            place(target.port) != place(batch_[0].target.port))) {
      check_batch();
    }
    if (has_other_levels) {
      count_arrivals();
      sources_.regroup(levels);
    }
    batch_.push_back({target, obstacle, &sources_.group_of(target.port)});
    if (const std::uint32_t last = view.switch_at(target.port); last != no_switch)
      batch_.back().distances = switch_distances_.to(last);
  }

  void check_batch() {
    ++stamp_;
    for (SourceGroup& group : sources_.around(batch_[0].target.port)) check_group(group);
    for (; !downstream_first_.empty(); downstream_first_.pop_back()) {
      const Hop& hop = hops_[downstream_first_.back()];
      if (hop.paths == 0) continue;
      report.loads[raw(hop.exit)] += hop.paths;
      if (hop.next != no_hop) hops_[hop.next].paths += hop.paths;
    }
    for (const Destination& destination : batch_) {
      if (destination.worst.hops > 0) report.detours.push_back(destination.worst);
    }
    batch_.clear();
  }

  void check_group(SourceGroup& group) {
    const auto destinations = static_cast<std::uint32_t>(batch_.size());
    if (!group.is_healthy() || group.first_switch == no_switch ||
        !std::has_single_bit(group.levels)) {
      for (std::uint32_t place = 0; place < destinations; ++place) check_paths(group, place);
      return;
    }
    const Start start{.first_port = group.ports[0],
                      .count = static_cast<std::uint32_t>(group.ports.size()),
                      .at = group.first_switch,
                      .sl = static_cast<unsigned>(std::countr_zero(group.levels))};
    list_first_links(start, view[group.entry].number);
    const RoutingView::Switch& own = view.switches[start.at];
    for (std::uint32_t place = 0; place < destinations; ++place) {
      const PortNumber exit =
          fabric::table_exit(own.exits, own.port_count, batch_[place].target.lid);
      if (exit == PortNumber::none || !join_known_route(start, first_links_[raw(exit)], place))
        check_paths(group, place);
    }
    for (const FirstLink& link : first_links_) {
      group.arrivals += link.joined;
      report.paths += link.joined * start.count;
      report.loads[raw(link.channel.exit)] += link.joined * start.count;
    }
  }

  void list_first_links(const Start& start, PortNumber entry) {
    const RoutingView::Switch& own = view.switches[start.at];
    first_links_.resize(own.port_count + 1);
    for (unsigned number = 0; number <= own.port_count; ++number) {
      const PortId exit = own.port(port_number(number));
      const RoutingView::Port& port = view[exit];
      const unsigned lane = port.next_switch == no_switch ? 0 : port.lane(entry, start.sl);
      const bool is_healthy = port.barrier(lane) == fabric::Barrier::none;
      first_links_[number] = {.channel = {exit, lane},
                              .next_switch = is_healthy ? port.next_switch : no_switch,
                              .peer_number = port.peer_number};
    }
  }

  /// Nearly all paths take one healthy link and then join a shortest route that is known to arrive,
  /// which leaves little to do. For any other it does nothing, and gives false.
  bool join_known_route(const Start& start, FirstLink& link, std::uint32_t place) {
    if (link.next_switch == no_switch) return false;
    const Destination& destination = batch_[place];
    Hop& next = hops_[hop_id(link.next_switch, place)];
    if (next.stamp != stamp_ || next.followed < 0 || next.length >= destination.distances[start.at])
      return false;
    const unsigned next_lane = next.lane_depends_on_entry
                                   ? view[next.exit].lane(link.peer_number, start.sl)
                                   : lane_of(next.followed);
    if (next.followed != sl_and_lane(start.sl, next_lane)) return false;

    ++link.joined;
    next.paths += start.count;
    if (!dependencies_.has(link.channel, next.exit_number, next_lane)) {
      dependencies_.add(
          link.channel, {next.exit, next_lane},
          {start.first_port, destination.target.port, destination.target.lid, start.sl});
    }
    return true;
  }

  [[gnu::noinline]] void check_paths(SourceGroup& group, std::uint32_t place) {
    const auto& [target, at_target, own_group, distances, worst] = batch_[place];
    const bool has_target = &group == own_group;
    const auto count = static_cast<std::uint32_t>(group.ports.size() - (has_target ? 1 : 0));
    if (count == 0) return;
    report.paths += count;
    // Without a switch, the island is the two ends of one cable.
    Paths paths{.flow = {.from = group.ports[has_target && group.ports[0] == target.port ? 1 : 0],
                         .to = target.port,
                         .lid = target.lid},
                .count = count,
                .first = hop_id(group.first_switch, place)};
    Obstacle obstacle = at_target.cause != Cause::none ? at_target : group.obstacle;
    if (obstacle.cause == Cause::none && paths.first != no_hop) {
      if (hops_[paths.first].stamp != stamp_) explore(paths.first, paths.flow);
      obstacle = hops_[paths.first].obstacle;
    }
    if (obstacle.cause == Cause::none) obstacle = carry(group, paths);
    if (obstacle.cause != Cause::none) lose(paths, obstacle);
  }

  static HopId hop_id(std::uint32_t at_switch, std::uint32_t place) {
    return at_switch == no_switch ? no_hop : at_switch * max_batch + place;
  }

  void explore(HopId first, const Flow& flow) {
    const std::size_t known = downstream_first_.size();
    HopId at = first;
    for (; at != no_hop && hops_[at].stamp != stamp_; at = hops_[at].next) {
      downstream_first_.push_back(at);
      look_up(at, flow);
    }
    if (at != no_hop && hops_[at].is_open) {
      // Its lowest port names a loop, wherever a packet enters it.
      hops_[at].obstacle = {Cause::loop, std::ranges::min(cycle_through(at))};
    }
    const auto trail = std::span(downstream_first_).subspan(known);
    std::ranges::reverse(trail);
    for (const HopId passed : trail) {
      Hop& hop = hops_[passed];
      hop.is_open = false;
      if (hop.next == no_hop) continue;
      hop.obstacle = hops_[hop.next].obstacle;
      hop.length = hops_[hop.next].length + 1;
    }
  }

  void look_up(HopId at, const Flow& flow) {
    const RoutingView::Switch& own = view.switches[at / max_batch];
    const PortId exit = own.port(fabric::table_exit(own.exits, own.port_count, flow.lid));
    Hop& hop = hops_[at] = {.stamp = stamp_, .exit = exit, .is_open = true};
    if (exit == PortId::none) {
      hop.obstacle = {Cause::no_entry, own.port0};
      return;
    }
    hop.exit_number = view[exit].number;
    hop.lane_depends_on_entry = !view[exit].sl_to_vl.empty();
    const bool stays = exit == own.port0;
    if (const Obstacle obstacle = stays ? Obstacle{} : view.on_link(exit);
        obstacle.cause != Cause::none) {
      hop.obstacle = obstacle;
      return;
    }
    hop.next = hop_id(view[exit].next_switch, at % max_batch);
    const PortId reached = stays ? exit : view[exit].peer;
    if (hop.next == no_hop && reached != flow.to) hop.obstacle = {Cause::misdelivered, reached};
  }

  [[nodiscard]] std::vector<PortId> cycle_through(HopId start) const {
    std::vector<PortId> exits{hops_[start].exit};
    for (HopId at = hops_[start].next; at != start; at = hops_[at].next)
      exits.push_back(hops_[at].exit);
    return exits;
  }

  void lose(const Paths& paths, Obstacle obstacle) {
    RouteReport::Losses& losses = report.losses[obstacle];
    if (std::exchange(losses.paths, losses.paths + paths.count) > 0) return;
    losses.example = paths.flow;
    if (obstacle.cause == Cause::loop)
      losses.cycle = cycle_through(hop_id(view[obstacle.at].owner, paths.first % max_batch));
  }

  /// For paths that the tables deliver. Gives the flow the SL with which it is lost, if it is.
  Obstacle carry(SourceGroup& group, Paths& paths) {
    Flow& flow = paths.flow;
    const bool has_record = group.levels != 0;
    if (has_record || share_partition(fabric_[flow.from], fabric_[flow.to])) {
      unsigned mask = has_record ? group.levels : 1U << assumed_sl_;
      report.service_levels |= mask;
      for (; mask != 0; mask &= mask - 1) {
        flow.sl = static_cast<unsigned>(std::countr_zero(mask));
        const PortId blocked = follow_lanes(group, paths);
        if (blocked != PortId::none) return {Cause::no_lane, blocked};
      }
      count_paths(group, paths);
    }
    if (!has_record) report.paths_without_record += paths.count;
    return {};
  }

  unsigned lane_at(PortId exit, PortNumber entry, const Flow& flow) {
    const unsigned lane = view[exit].lane(entry, flow.sl);
    if (lane >= view[exit].lanes && lane != fabric::vl15)
      report.missing_lanes.try_emplace(exit, RouteReport::MissingLane{lane, flow});
    return lane;
  }

  /// Gives the port that shuts the flow's SL off, if one does.
  PortId follow_lanes(const SourceGroup& group, const Paths& paths) {
    const Flow& flow = paths.flow;
    if (group.has_bad_lane && view[flow.from].barrier(lane_at(flow.from, PortNumber::management,
                                                              flow)) != fabric::Barrier::none)
      return flow.from;
    std::size_t count = 0;
    PortNumber entry = view[group.entry].number;
    for (HopId at = paths.first; at != no_hop; at = hops_[at].next) {
      const Hop& hop = hops_[at];
      const RoutingView::Port& exit = view[hop.exit];
      if (exit.number == PortNumber::management) break;
      const unsigned lane = lane_at(hop.exit, entry, flow);
      if (exit.barrier(lane) != fabric::Barrier::none) return hop.exit;
      // Adapters always take what comes, so the last link waits for nothing.
      if (hop.next == no_hop) break;
      channels_[count++] = {hop.exit, lane};
      if (hop.followed == sl_and_lane(flow.sl, lane)) break;
      entry = exit.peer_number;
    }
    HopId at = paths.first;
    for (std::size_t index = 0; index < count; ++index, at = hops_[at].next) {
      const Channel& channel = channels_[index];
      hops_[at].followed = sl_and_lane(flow.sl, channel.lane);
      if (index > 0) dependencies_.add(channels_[index - 1], channel, flow);
    }
    return PortId::none;
  }

  static std::int16_t sl_and_lane(unsigned sl, unsigned lane) {
    return static_cast<std::int16_t>(sl << 4U | lane);
  }

  static unsigned lane_of(std::int16_t followed) { return static_cast<unsigned>(followed) & 0xfU; }

  void count_paths(SourceGroup& group, const Paths& paths) {
    const Flow& flow = paths.flow;
    ++group.arrivals;
    // The destination is in this group, and has no path to itself.
    if (paths.count < group.ports.size()) --report.loads[raw(flow.to)];
    if (paths.first == no_hop) return;
    Hop& hop = hops_[paths.first];
    hop.paths += paths.count;
    Destination& destination = batch_[paths.first % max_batch];
    const unsigned shortest = destination.distances[group.first_switch];
    if (hop.length <= shortest) return;
    report.longer_paths += paths.count;
    RouteReport::Detour& worst = destination.worst;
    if (hop.length - shortest <= worst.hops - worst.shortest) return;
    unsigned to_adapters = 0;
    for (const PortId end : {flow.from, flow.to}) to_adapters += view.entry_of(end) != end ? 1 : 0;
    worst = {flow, hop.length + to_adapters, shortest + to_adapters};
  }

  const fabric::Fabric& fabric_;
  const unsigned assumed_sl_;
  const bool ignores_dead_ports_;
  const unsigned multicast_groups_;
  SourceGroups sources_;
  std::vector<Target> targets_;
  std::size_t done_ = 0;
  SwitchDistances switch_distances_{view};
  ChannelDependencies dependencies_{view};

  // The rest is for one batch.
  std::vector<Destination> batch_;
  std::uint32_t stamp_ = 0;
  std::vector<Hop> hops_ = std::vector<Hop>(view.switches.size() * max_batch);
  std::vector<HopId> downstream_first_;
  /// For one group, by port number.
  std::vector<FirstLink> first_links_;
  /// Room for the longest route.
  std::vector<Channel> channels_ = std::vector<Channel>(view.switches.size());
};

RouteCheck::RouteCheck(const fabric::Fabric& fabric, const Options& options)
    : work_(std::make_unique<Work>(fabric, options)) {}

RouteCheck::~RouteCheck() = default;

std::optional<RouteCheck::Target> RouteCheck::next_target() const { return work_->next_target(); }
void RouteCheck::step(const LevelsBySource* levels) { work_->step(levels); }

double RouteCheck::progress() const {
  return static_cast<double>(work_->done()) / static_cast<double>(work_->steps());
}

bool RouteCheck::is_done() const { return work_->done() == work_->steps(); }
const RouteReport& RouteCheck::report() const { return work_->report; }
const RoutingView& RouteCheck::view() const { return work_->view; }
std::uint32_t RouteCheck::island_of(fabric::PortId port) const { return work_->islands[raw(port)]; }

}  // namespace ibtwin::inspect
