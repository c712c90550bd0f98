// Counts the SMPs that reach each node, and starts the steps that wait for one.
#pragma once

#include <list>
#include <map>

#include "sim/explore/schedule.hpp"
#include "sim/simulation/simulation.hpp"

namespace ibtwin::explore {

/// It stands in front of the firmware, and belongs to the fabric's thread.
class SmpWatch final : public fabric::Firmware {
 public:
  explicit SmpWatch(simulation::Simulation& simulation);
  SmpWatch(const SmpWatch&) = delete;
  SmpWatch& operator=(const SmpWatch&) = delete;
  ~SmpWatch() override { simulation_.fabric.attach(firmware_); }

  void await(const Step& step) { awaited_.push_back({&step, step.nth}); }
  [[nodiscard]] bool has_due_steps() const { return !due_.empty(); }
  /// Those whose SMP has come. It is held back meanwhile.
  std::vector<const Step*> take_due_steps() { return std::exchange(due_, {}); }
  /// Gives the counts since the last call, and forgets the steps that still wait.
  std::map<Smps, unsigned> end_phase();

 private:
  struct Awaited {
    const Step* step;
    unsigned remaining;
  };

  struct Held final : fabric::Timer {
    Held(fabric::Fabric& owner, const fabric::Arrival& held);
    void on_expiry() override;

    fabric::Fabric& fabric;
    fabric::Arrival arrival;
  };

  Verdict process(fabric::Arrival& arrival) override;
  void report(const fabric::Incident& incident) override { firmware_.report(incident); }

  simulation::Simulation& simulation_;
  fabric::Firmware& firmware_;
  std::map<Smps, unsigned> counts_;
  std::list<Awaited> awaited_;
  std::vector<const Step*> due_;
  std::list<Held> held_;
};

}  // namespace ibtwin::explore
