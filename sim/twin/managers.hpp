// Starts, watches and ends the OpenSMs of one fabric.
#pragma once

#include <deque>
#include <map>

#include "sim/simulation/simulation.hpp"
#include "sim/twin/opensm.hpp"

namespace ibtwin::twin {

class Managers final : public control::SubnetManagers {
 public:
  /// Each gets a folder of its own within `directory`.
  Managers(simulation::Simulation& simulation, simulation::Pace pace, ClientEnvironment client,
           std::filesystem::path directory)
      : simulation_(simulation),
        pace_(pace),
        client_(std::move(client)),
        directory_(std::move(directory)) {}

  /// For settings without a command line.
  std::string default_command;

  void start(std::optional<topology::End> port, const Settings& given) override;
  [[nodiscard]] unsigned count() const override { return all_.size(); }
  State state(unsigned number) override;
  void signal(unsigned number, int signal) override;
  Notes notes(unsigned number) override;
  [[nodiscard]] std::string log_tail(unsigned number) const override {
    return all_[number].log_tail();
  }
  bool are_ready() override;
  bool are_idle() override;

  /// Where `start` puts them if it is given no port.
  [[nodiscard]] std::vector<topology::End> default_ports(const Settings& settings) const;
  /// Those that run and whose latest SMInfo says so.
  unsigned count_masters();
  /// Whether one may be about to crash, or is in the middle of its report.
  enum class Activity : std::uint8_t { none, running, reporting };
  Activity activity();
  [[nodiscard]] std::uint64_t smps_sent(unsigned number) const { return all_[number].smps(); }
  /// Its crash, or its exit if nobody has asked for that. Otherwise empty.
  std::string unexpected_end(unsigned number);

  /// A message for each that has crashed or ended by itself since the last call. Its log and its
  /// output are copied to a folder that stays, which the message names.
  std::vector<std::string> take_exit_messages();
  /// The same for crashes alone.
  std::vector<std::string> take_crash_messages();

 private:
  struct Started : OpenSm {
    using OpenSm::OpenSm;

    NodeId node{};
    bool is_frozen = false;
    /// Its end was asked for, or has been reported.
    bool is_accounted_for = false;
    bool is_crash_reported = false;
  };

  SmWatch& watch_at(fabric::PortId id);
  static std::string take_message(Started& manager);

  simulation::Simulation& simulation_;
  simulation::Pace pace_;
  ClientEnvironment client_;
  std::filesystem::path directory_;
  std::map<fabric::PortId, SmWatch> watches_;
  std::deque<Started> all_;
};

}  // namespace ibtwin::twin
