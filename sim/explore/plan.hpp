// The schedules of a campaign. The same subject and seed give the same ones in the same order.
#pragma once

#include "sim/explore/episode.hpp"

namespace ibtwin::explore {

/// A run without faults in which the SM sweeps once more, so that both phases show their SMPs.
Schedule clean_run(const Subject& subject);

class Plan {
 public:
  /// `clean` is the verdict on the clean run.
  Plan(const Subject& subject, const Verdict& clean, std::uint64_t seed);

  /// First comes the grid of single faults, for one node of each type. The rest of the grid then
  /// takes turns with drawn schedules, which never run out.
  [[nodiscard]] Schedule at(std::uint64_t index) const;

  /// The parts of the fabric that steps may act on, as words of a command.
  struct Parts {
    /// Without the nodes that the first SMs run on: those would lose their device.
    std::vector<std::string> nodes;
    std::vector<std::string> adapters;
    /// Both ends of each.
    std::vector<std::array<std::string, 2>> cables;
    /// Those of them that lead to an adapter.
    std::vector<std::array<std::string, 2>> host_cables;
    std::vector<std::string> free_switch_ports;
    std::string sm_port;
    /// By phase. The nodes here are plain ids.
    std::array<std::vector<Smps>, 2> smps;
    /// What the SM sends to a switch that it sees for the first time, without a node.
    std::vector<Smps> to_new_switch;
    bool has_opensm = false;
  };

 private:
  void make_grid(const topology::Topology& topology);

  std::uint64_t seed_;
  Parts parts_;
  std::vector<Schedule> grid_;
  /// How many of the grid come before any drawn schedule.
  std::size_t first_round_ = 0;
};

/// Options that choose these SMPs, for the commands that make faults.
std::string selectors_of(const Smps& smps);
Schedule draw_schedule(const Plan::Parts& parts, std::uint64_t seed);

}  // namespace ibtwin::explore
