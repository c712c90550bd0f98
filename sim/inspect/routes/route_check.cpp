#include "sim/inspect/routes/route_check.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/breadth_first_search.hpp>

#include "sim/fabric/route.hpp"

namespace ibtwin::inspect {

/// All routes to one LID form a tree of switches, so each switch is looked at once for each
/// destination. What is left for each pair is its first hop.
class RouteCheck::Work {
  using PortId = fabric::PortId;
  using Cause = Obstacle::Cause;
  static constexpr std::uint32_t no_switch = RoutingView::no_switch;

 public:
  Work(const fabric::Fabric& fabric, Options options)
      : view(fabric),
        islands(view.islands(options.only_connected)),
        fabric_(fabric),
        options_(options),
        groups_(multicast_groups(view)) {
    report.loads.resize(view.ports.size());
    for (std::uint32_t index = 0; index < view.ports.size(); ++index) take_in(PortId{index});
    // Destinations on one switch share their distances.
    std::ranges::stable_sort(targets_, {},
                             [&](const Target& target) { return switch_at(target.port); });
  }

  [[nodiscard]] std::optional<Target> next_target() const {
    if (done_ >= targets_.size() || at_end_port(targets_[done_].port).cause != Cause::none)
      return std::nullopt;
    return targets_[done_];
  }

  void step(const LevelsBySource* levels) {
    if (done_ < targets_.size()) {
      check_target(targets_[done_], levels);
    } else if (const std::size_t group = done_ - targets_.size(); group < groups_) {
      const TreeCheck tree =
          check_tree(view, islands, static_cast<unsigned>(group), options_.only_connected);
      report.multicast_groups += tree.is_used ? 1 : 0;
      std::ranges::copy(tree.faults, std::back_inserter(report.broken_trees));
    } else {
      report.credit_loops = dependencies_.loops();
    }
    ++done_;
  }

  [[nodiscard]] std::size_t done() const { return done_; }
  [[nodiscard]] std::size_t steps() const { return targets_.size() + groups_ + 1; }

  const RoutingView view;
  const std::vector<std::uint32_t> islands;
  RouteReport report;

 private:
  /// What a switch does with packets for the present destination.
  struct Hop {
    enum class State : std::uint8_t { unseen, open, known };

    State state = State::unseen;
    PortId exit = PortId::none;
    std::uint32_t next = no_switch;
    Obstacle obstacle;
    /// Links between switches that are still to cross.
    unsigned length = 0;
    std::uint64_t paths = 0;
    /// By SL, a mask of the exit's VLs from which the rest of the way is in the dependencies.
    std::array<std::uint16_t, 16> followed{};
  };

  void take_in(PortId id) {
    const RoutingView::Port& port = view[id];
    const bool is_port0 = port.number == PortNumber::management;
    if (!is_port0 && port.peer == PortId::none) return;
    if (!is_port0 && port.owner != no_switch) {
      if (port.is_active() && view[port.peer].owner != no_switch)
        boost::add_edge(port.owner, view[port.peer].owner, links_);
      return;
    }
    if (is_port0 && !options_.with_switches) return;
    ++report.end_ports;
    sources_[islands[raw(id)]].push_back(id);
    const unsigned lids = is_unicast(port.lid) ? 1U << port.lmc : 1;
    for (unsigned bits = 0; bits < lids; ++bits)
      targets_.push_back({id, static_cast<Lid>(raw(port.lid) + bits)});
  }

  /// The port by which an end port's packets come into the first node that looks at them.
  [[nodiscard]] PortId entry_of(PortId end) const {
    return view[end].owner == no_switch ? view[end].peer : end;
  }
  [[nodiscard]] std::uint32_t switch_at(PortId end) const { return view[entry_of(end)].owner; }

  [[nodiscard]] Obstacle not_active(PortId id) const {
    return {view[id].state == wire::PortState::down ? Cause::down : Cause::inactive, id};
  }

  [[nodiscard]] fabric::Barrier barrier_at(PortId exit, unsigned lane) const {
    const PortId peer = view[exit].peer;
    return fabric::link_barrier(view[exit].state, lane,
                                peer == PortId::none ? wire::PortState::down : view[peer].state);
  }

  /// What stops packets on every lane.
  [[nodiscard]] Obstacle on_link(PortId exit) const {
    const fabric::Barrier barrier = barrier_at(exit, 0);
    if (barrier == fabric::Barrier::none) return {};
    return not_active(barrier == fabric::Barrier::sender_not_active ? exit : view[exit].peer);
  }

  [[nodiscard]] Obstacle at_end_port(PortId id) const {
    if (!view[id].is_active()) return not_active(id);
    const Obstacle obstacle = view[id].owner == no_switch ? on_link(id) : Obstacle{};
    return obstacle.cause == Cause::none && !is_unicast(view[id].lid) ? Obstacle{Cause::no_lid, id}
                                                                      : obstacle;
  }

  void check_target(const Target& target, const LevelsBySource* levels) {
    hops_.assign(view.switches.size(), {});
    worst_ = {};
    const Obstacle at_target = at_end_port(target.port);
    if (at_target.cause == Cause::none) measure_from(switch_at(target.port));
    for (const PortId source : sources_[islands[raw(target.port)]]) {
      if (source == target.port) continue;
      ++report.paths;
      Flow flow{.from = source, .to = target.port, .lid = target.lid};
      Obstacle obstacle = at_target.cause != Cause::none ? at_target : follow_tables(flow);
      if (obstacle.cause == Cause::none) obstacle = carry(flow, levels);
      if (obstacle.cause != Cause::none) lose(flow, obstacle);
    }
    for (; !downstream_first_.empty(); downstream_first_.pop_back()) {
      const Hop& hop = hops_[downstream_first_.back()];
      if (hop.paths == 0) continue;
      report.loads[raw(hop.exit)] += hop.paths;
      if (hop.next != no_switch) hops_[hop.next].paths += hop.paths;
    }
    if (worst_.hops > 0) report.detours.push_back(worst_);
  }

  void measure_from(std::uint32_t root) {
    if (root == no_switch || std::exchange(distances_root_, root) == root) return;
    distances_.assign(view.switches.size(), 0);
    boost::breadth_first_search(links_, root,
                                boost::visitor(boost::make_bfs_visitor(boost::record_distances(
                                    distances_.data(), boost::on_tree_edge()))));
  }

  Obstacle follow_tables(const Flow& flow) {
    if (const Obstacle own = at_end_port(flow.from); own.cause != Cause::none) return own;
    const std::uint32_t first = switch_at(flow.from);
    // Without a switch, its island is the two ends of one cable.
    if (first == no_switch) return {};
    if (hops_[first].state == Hop::State::unseen) explore(first, flow);
    return hops_[first].obstacle;
  }

  void explore(std::uint32_t first, const Flow& flow) {
    std::uint32_t at = first;
    for (; at != no_switch && hops_[at].state == Hop::State::unseen; at = hops_[at].next) {
      trail_.push_back(at);
      look_up(at, flow);
    }
    if (at != no_switch && hops_[at].state == Hop::State::open) {
      // Its lowest port names a loop, wherever a packet enters it.
      const Obstacle loop{Cause::loop, std::ranges::min(cycle_through(at))};
      hops_[at].obstacle = loop;
    }
    for (; !trail_.empty(); trail_.pop_back()) {
      Hop& hop = hops_[trail_.back()];
      hop.state = Hop::State::known;
      downstream_first_.push_back(trail_.back());
      if (hop.next == no_switch) continue;
      hop.obstacle = hops_[hop.next].obstacle;
      hop.length = hops_[hop.next].length + 1;
    }
  }

  void look_up(std::uint32_t at, const Flow& flow) {
    const RoutingView::Switch& own = view.switches[at];
    Hop& hop = hops_[at];
    hop.state = Hop::State::open;
    hop.exit = own.port(fabric::table_exit(own.exits, own.port_count, flow.lid));
    if (hop.exit == PortId::none) {
      hop.obstacle = {Cause::no_entry, own.port0};
      return;
    }
    const bool stays = hop.exit == own.port0;
    if (!stays) hop.obstacle = on_link(hop.exit);
    if (hop.obstacle.cause != Cause::none) return;
    const PortId reached = stays ? hop.exit : view[hop.exit].peer;
    if (!stays) hop.next = view[reached].owner;
    if (hop.next == no_switch && reached != flow.to) hop.obstacle = {Cause::misdelivered, reached};
  }

  [[nodiscard]] std::vector<PortId> cycle_through(std::uint32_t start) const {
    std::vector<PortId> exits{hops_[start].exit};
    for (std::uint32_t at = hops_[start].next; at != start; at = hops_[at].next)
      exits.push_back(hops_[at].exit);
    return exits;
  }

  void lose(const Flow& flow, Obstacle obstacle) {
    RouteReport::Losses& losses = report.losses[obstacle];
    if (losses.paths++ > 0) return;
    losses.example = flow;
    if (obstacle.cause == Cause::loop) losses.cycle = cycle_through(view[obstacle.at].owner);
  }

  /// For a flow that the tables deliver. Gives it the SL with which it is lost, if it is.
  Obstacle carry(Flow& flow, const LevelsBySource* levels) {
    const RoutingView::Port& source = view[flow.from];
    unsigned mask = levels == nullptr ? 1U << options_.assumed_sl : 0;
    for (unsigned bits = 0; levels != nullptr && bits < 1U << source.lmc; ++bits)
      mask |= (*levels)[raw(source.lid) + bits];
    if (mask == 0) {
      ++report.paths_without_record;
      if (!share_partition(fabric_[flow.from], fabric_[flow.to])) return {};
      mask = 1U << options_.assumed_sl;
    }
    report.service_levels |= mask;
    for (; mask != 0; mask &= mask - 1) {
      flow.sl = static_cast<unsigned>(std::countr_zero(mask));
      if (const PortId at = follow_lanes(flow); at != PortId::none) return {Cause::no_lane, at};
    }
    count_path(flow);
    return {};
  }

  unsigned lane_at(PortId exit, PortNumber entry, const Flow& flow) {
    const unsigned lane = view[exit].lane(entry, flow.sl);
    if (lane >= view[exit].lanes && lane != fabric::vl15)
      report.missing_lanes.try_emplace(exit, RouteReport::MissingLane{lane, flow});
    return lane;
  }

  /// Gives the port that shuts the flow's SL off, if one does.
  PortId follow_lanes(const Flow& flow) {
    if (view[flow.from].owner == no_switch &&
        barrier_at(flow.from, lane_at(flow.from, PortNumber::management, flow)) !=
            fabric::Barrier::none)
      return flow.from;
    channels_.clear();
    for (PortId entry = entry_of(flow.from); view[entry].owner != no_switch;) {
      const Hop& hop = hops_[view[entry].owner];
      const RoutingView::Port& exit = view[hop.exit];
      if (exit.number == PortNumber::management) break;
      const unsigned lane = lane_at(hop.exit, view[entry].number, flow);
      if (barrier_at(hop.exit, lane) != fabric::Barrier::none) return hop.exit;
      // Adapters always take what comes, so the last link waits for nothing.
      if (hop.next == no_switch) break;
      channels_.push_back({hop.exit, lane});
      if ((hop.followed[flow.sl] >> lane & 1U) != 0) break;
      entry = exit.peer;
    }
    for (std::size_t index = 0; index < channels_.size(); ++index) {
      const Channel& channel = channels_[index];
      hops_[view[channel.exit].owner].followed[flow.sl] |= 1U << channel.lane;
      if (index > 0) dependencies_.add(channels_[index - 1], channel, flow);
    }
    return PortId::none;
  }

  void count_path(const Flow& flow) {
    ++report.loads[raw(flow.from)];
    const std::uint32_t first = switch_at(flow.from);
    if (first == no_switch) return;
    Hop& hop = hops_[first];
    ++hop.paths;
    if (hop.length <= distances_[first]) return;
    ++report.longer_paths;
    if (hop.length - distances_[first] <= worst_.hops - worst_.shortest) return;
    unsigned to_adapters = 0;
    for (const PortId end : {flow.from, flow.to}) to_adapters += entry_of(end) != end ? 1 : 0;
    worst_ = {flow, hop.length + to_adapters, distances_[first] + to_adapters};
  }

  const fabric::Fabric& fabric_;
  const Options options_;
  const unsigned groups_;
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS> links_{view.switches.size()};
  std::map<std::uint32_t, std::vector<PortId>> sources_;
  std::vector<Target> targets_;
  std::size_t done_ = 0;
  ChannelDependencies dependencies_;

  // The rest is for one destination.
  std::vector<Hop> hops_;
  std::vector<std::uint32_t> downstream_first_;
  std::vector<std::uint32_t> trail_;
  std::vector<Channel> channels_;
  std::vector<unsigned> distances_;
  std::uint32_t distances_root_ = no_switch;
  RouteReport::Detour worst_;
};

RouteCheck::RouteCheck(const fabric::Fabric& fabric, Options options)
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
