// Starts, watches and ends the OpenSMs of one fabric.
#pragma once

#include <deque>

#include "sim/simulation/simulation.hpp"
#include "sim/twin/opensm.hpp"

namespace ibtwin::twin {

class Managers final : public control::SubnetManagers {
 public:
  /// Each gets a folder of its own within `directory`.
  Managers(const simulation::Simulation& simulation, simulation::Pace pace,
           ClientEnvironment client, std::filesystem::path directory)
      : simulation_(simulation),
        pace_(pace),
        client_(std::move(client)),
        directory_(std::move(directory)) {}

  void start(std::optional<topology::End> port, const Settings& settings) override;
  [[nodiscard]] unsigned count() const override { return all_.size(); }
  State state(unsigned number) override;
  void signal(unsigned number, int signal) override;
  [[nodiscard]] std::string log_tail(unsigned number) const override {
    return all_[number].log_tail();
  }
  bool are_ready() override;

  /// A message for each that has ended by itself since the last call.
  std::vector<std::string> take_exit_messages();

 private:
  struct Started : OpenSm {
    using OpenSm::OpenSm;

    NodeId node{};
    bool is_frozen = false;
    /// Its end was asked for, or has been reported.
    bool is_accounted_for = false;
  };

  [[nodiscard]] std::vector<topology::End> port_of_each_subnet() const;

  const simulation::Simulation& simulation_;
  simulation::Pace pace_;
  ClientEnvironment client_;
  std::filesystem::path directory_;
  std::deque<Started> all_;
};

}  // namespace ibtwin::twin
