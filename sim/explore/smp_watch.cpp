#include "sim/explore/smp_watch.hpp"

#include "sim/wire/smp.hpp"

namespace ibtwin::explore {

SmpWatch::SmpWatch(simulation::Simulation& simulation)
    : simulation_(simulation), firmware_(simulation.fabric.firmware()) {
  simulation_.fabric.attach(*this);
}

std::map<Smps, unsigned> SmpWatch::end_phase() {
  awaited_.clear();
  return std::exchange(counts_, {});
}

/// The step then always acts before the SM has its answer, however the processes are scheduled.
/// Real firmware can be this slow, and OpenSM waits 200 ms for it.
SmpWatch::Held::Held(fabric::Fabric& owner, const fabric::Arrival& held)
    : Timer(owner.clock()), fabric(owner), arrival(held) {
  start(std::chrono::milliseconds(120));
}

void SmpWatch::Held::on_expiry() {
  if (fabric.faults().is_off(fabric[arrival.port].node)) return;
  fabric.accept(arrival.port, arrival.entry, arrival.p_key_index, arrival.packet);
}

fabric::Firmware::Verdict SmpWatch::process(fabric::Arrival& arrival) {
  const wire::Mad& mad = arrival.packet.mad;
  const auto is_this_one = [&](const Held& held) {
    return !held.running() && held.arrival.packet.mad == mad;
  };
  if (!arrival.packet.envelope.on_vl15() || !wire::is_get_or_set(mad) ||
      held_.remove_if(is_this_one) > 0)
    return firmware_.process(arrival);
  const Smps kind{simulation_.names.id_of(simulation_.fabric[arrival.port].node),
                  mad.get(wire::mad::attribute), mad.get(wire::mad::method)};
  ++counts_[kind];
  const auto started = awaited_.remove_if([&](Awaited& each) {
    if (each.step->on != kind || --each.remaining > 0) return false;
    due_.push_back(each.step);
    return true;
  });
  // A host's SMP to its own adapter is answered within the call that sends it.
  const bool is_local = wire::is_directed(mad) && mad.get(wire::smp::hop_count) == 0;
  if (started == 0 || is_local) return firmware_.process(arrival);
  held_.emplace_back(simulation_.fabric, arrival);
  return Verdict::consumed;
}

}  // namespace ibtwin::explore
