// The route check, which follows sources in groups, equals a plain walk of each pair.
#include "sim/inspect/routes/route_check.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>

#include "sim/fabric/packets/route.hpp"
#include "sim/topology/generators/generators.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {
namespace {

using fabric::PortId;
using inspect::Flow;
using Lane = std::pair<PortId, unsigned>;

/// A fabric with damaged tables, and an SA that gives odd SLs.
class OddFabric : public simulation::Simulation {
 public:
  explicit OddFabric(unsigned seed)
      : Simulation(seed % 2 == 0 ? shape("fat-tree", "leaves=4,spines=2,hosts_per_leaf=3")
                                 : shape("ring", "switches=5,hosts_per_switch=3")),
        random_(seed) {
    for (const NodeId id : topology.nodes()) {
      (fabric[id].is_switch() ? switches_ : ends).push_back(fabric[id].first_port);
    }
    fabric[ends[4]].info.set(wire::port_info::lmc, 1);
    start_manager();
    if (seed % 3 == 0) ends.insert(ends.end(), switches_.begin(), switches_.end());
    for (inspect::LevelsBySource& levels : answers_) levels.assign(64, 1);
    for (unsigned count = seed % 13; count > 0; --count) damage();
  }

  [[nodiscard]] const inspect::LevelsBySource& levels(Lid to) const {
    return answers_.at(raw(to) % 3);
  }

  std::vector<PortId> ends;

 private:
  static topology::Topology shape(std::string_view name, std::string_view parameters) {
    return topology::generate(name, topology::parse_parameters(parameters));
  }

  void damage() {
    fabric::Node& node = fabric.node_of(switches_[random_() % switches_.size()]);
    fabric::Port& port = fabric[node.port(port_number(1 + random_() % 4))];
    fabric::Port& end = fabric[ends[random_() % ends.size()]];
    const fabric::SlToVl mapping = (random_() % 4 * 5) << 60U | (random_() % 4 * 5) << 56U;
    switch (random_() % 9) {
      // On a ring, this makes a detour.
      case 0:
        for (const PortId id : switches_) {
          auto& table = fabric.node_of(id).linear_table;
          if (raw(table[raw(end.lid())]) > 3) table.set(raw(end.lid()), PortNumber{4});
        }
        break;
      case 1: node.linear_table.set(raw(end.lid()), port_number(random_() % 7)); break;
      case 2: port.info.set(wire::port_info::state, wire::PortState::init); break;
      case 3: port.writable_tables().sl_to_vl.set(random_() % 6, mapping); break;
      case 4: end.writable_tables().sl_to_vl.set(0, mapping); break;
      case 5: end.writable_tables().p_keys.set(0, PKey{0x8001}); break;
      default: answers_.at(random_() % 3).at(raw(end.lid())) = random_() % 4;
    }
  }

  std::mt19937 random_;
  std::vector<PortId> switches_;
  std::array<inspect::LevelsBySource, 3> answers_;
};

struct PlainWalk {
  explicit PlainWalk(const OddFabric& walked) : odd(walked), fabric(walked.fabric) {
    for (const PortId from : odd.ends) {
      for (const PortId to : odd.ends) {
        for (unsigned bits = 0; from != to && bits <= fabric[to].path_mask(); ++bits)
          walk({from, to, fabric[to].lid(bits)});
      }
    }
  }

  [[nodiscard]] fabric::Route route_of(const Flow& flow) const {
    return follow_route(fabric, flow.from, flow.to, raw(flow.lid), flow.sl);
  }
  [[nodiscard]] bool joins_switches(PortId exit) const {
    return fabric.node_of(exit).is_switch() && fabric.node_of(fabric[exit].peer).is_switch();
  }

  /// The pairs of channels between switches that the flow takes one after the other.
  [[nodiscard]] std::set<std::pair<Lane, Lane>> waits_of(const Flow& flow) const {
    std::set<std::pair<Lane, Lane>> pairs;
    std::optional<Lane> held;
    PortNumber entry = PortNumber::management;
    for (const PortId exit : route_of(flow).exits) {
      const Lane lane{exit, leave_by(fabric, entry, exit, flow.sl).lane};
      if (held && joins_switches(held->first) && joins_switches(exit)) pairs.emplace(*held, lane);
      held = lane;
      entry = fabric[fabric[exit].peer].number;
    }
    return pairs;
  }

  [[nodiscard]] unsigned shortest(PortId from, PortId to) const {
    std::map<PortId, unsigned> hops{{from, 0}};
    for (std::deque<PortId> queue{from}; !queue.empty(); queue.pop_front()) {
      const fabric::Node& node = fabric.node_of(queue.front());
      for (unsigned number = 1; number <= node.port_count; ++number) {
        const fabric::Port& port = fabric[node.port(port_number(number))];
        if (port.peer == PortId::none ||
            leave_by(fabric, PortNumber::none, node.port(port.number), 0).barrier !=
                fabric::Barrier::none)
          continue;
        const PortId next = fabric.end_port(port.peer);
        if (hops.emplace(next, hops[queue.front()] + 1).second) queue.push_back(next);
      }
    }
    return hops.at(to);
  }

  void walk(Flow flow) {
    ++paths;
    unsigned levels = 0;
    for (unsigned bits = 0; bits <= fabric[flow.from].path_mask(); ++bits)
      levels |= odd.levels(flow.lid).at(raw(fabric[flow.from].lid(bits)));
    const auto arrives = [&] { return route_of(flow).outcome == fabric::Route::Outcome::arrives; };
    if (levels == 0 && !share_partition(fabric[flow.from], fabric[flow.to])) {
      // No port here shuts SL 2 off.
      flow.sl = 2;
      ++(arrives() ? without_record : lost);
      return;
    }
    std::vector<PortId> exits;
    for (flow.sl = 0; flow.sl < 2; ++flow.sl) {
      if ((std::max(levels, 1U) >> flow.sl & 1U) == 0) continue;
      if (!arrives()) {
        ++lost;
        return;
      }
      waits.merge(waits_of(flow));
      exits = route_of(flow).exits;
    }
    without_record += levels == 0 ? 1 : 0;
    longer += exits.size() > shortest(flow.from, flow.to) ? 1 : 0;
    for (const PortId exit : exits) ++loads[exit];
  }

  [[nodiscard]] bool has_credit_loop() const {
    auto rest = waits;
    const auto can_drain = [&](const auto& wait) {
      return std::ranges::none_of(rest,
                                  [&](const auto& each) { return each.first == wait.second; });
    };
    while (std::erase_if(rest, can_drain) > 0) continue;
    return !rest.empty();
  }

  const OddFabric& odd;
  const fabric::Fabric& fabric;
  std::uint64_t paths = 0;
  std::uint64_t lost = 0;
  std::uint64_t without_record = 0;
  std::uint64_t longer = 0;
  std::map<PortId, std::uint64_t> loads;
  std::set<std::pair<Lane, Lane>> waits;
};

void expect_true_examples(const inspect::RouteReport& report, const PlainWalk& plain) {
  for (const auto& [obstacle, losses] : report.losses)
    EXPECT_NE(plain.route_of(losses.example).outcome, fabric::Route::Outcome::arrives);
  for (const inspect::RouteReport::Detour& detour : report.detours)
    EXPECT_EQ(plain.route_of(detour.flow).exits.size(), detour.hops);
  for (const auto& [steps] : report.credit_loops) {
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const inspect::Channel held = steps[index].channel;
      const inspect::Channel wanted = steps[(index + 1) % steps.size()].channel;
      EXPECT_TRUE(plain.waits_of(steps[index].flow)
                      .contains({{held.exit, held.lane}, {wanted.exit, wanted.lane}}));
    }
  }
}

TEST(RouteCheck, EqualsAPlainWalkOfEachPair) {
  std::array<unsigned, 4> seen{};
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const OddFabric odd(seed);
    inspect::RouteCheck check(odd.fabric, {.with_switches = seed % 3 == 0});
    while (!check.is_done()) {
      const auto target = check.next_target();
      check.step(target ? &odd.levels(target->lid) : nullptr);
    }
    const inspect::RouteReport& report = check.report();
    const PlainWalk plain(odd);
    ASSERT_EQ(std::tuple(report.paths, report.lost_paths(), report.paths_without_record,
                         report.longer_paths, !report.credit_loops.empty()),
              std::tuple(plain.paths, plain.lost, plain.without_record, plain.longer,
                         plain.has_credit_loop()));
    std::map<PortId, std::uint64_t> loads;
    for (std::uint32_t index = 0; index < report.loads.size(); ++index) {
      const PortId id{index};
      if (report.loads[index] != 0 && odd.fabric[id].peer != PortId::none)
        loads[id] = report.loads[index];
    }
    ASSERT_EQ(loads, plain.loads);
    expect_true_examples(report, plain);
    seen[0] += plain.lost > 0 ? 1 : 0;
    seen[1] += plain.without_record > 0 ? 1 : 0;
    seen[2] += plain.longer > 0 ? 1 : 0;
    seen[3] += plain.has_credit_loop() ? 1 : 0;
  }
  for (const unsigned fabrics : seen) EXPECT_GE(fabrics, 5);
}

}  // namespace
}  // namespace ibtwin::test
