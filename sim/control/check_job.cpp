#include "sim/control/check_job.hpp"

#include <fmt/format.h>

#include "sim/fabric/packets/route.hpp"

namespace ibtwin::control {

CheckJob::CheckJob(Simulation& simulation, Pace pace, const inspect::RouteCheck::Options& options,
                   bool asks_sa)
    : Timer(simulation.fabric.clock()),
      simulation_(simulation),
      pace_(pace),
      check_(simulation.fabric, options) {
  for (std::uint32_t index = 0; asks_sa && index < check_.view().ports.size(); ++index) {
    const fabric::Port& port = simulation.fabric[fabric::PortId{index}];
    if (port.shows_sm() && port.state() == wire::PortState::active)
      sm_ports_.push_back(fabric::PortId{index});
  }
  start(fabric::Time::zero());
}

void CheckJob::poll() {
  if (!failure_.empty()) throw Error(failure_);
  polled_ = RealClock::now();
  if (!running() && !check_.is_done()) resume_soon();
}

bool CheckJob::is_abandoned() const {
  return pace_ == Pace::real && RealClock::now() - polled_ > std::chrono::seconds(5);
}

void CheckJob::on_expiry() {
  if (is_abandoned()) return;
  const auto end_of_slice = RealClock::now() + slice;
  try {
    while (!check_.is_done() && take_step()) {
      if (RealClock::now() >= end_of_slice) return resume_soon();
    }
  } catch (const Error& error) {
    failure_ = fmt::format("check: the SA on {} {}; with --sl 0 the check does without it",
                           simulation_.names.of(asked_), error.what());
  }
}

bool CheckJob::take_step() {
  if (asked_ != fabric::PortId::none) {
    inspect::PathLevels& asker = askers_.at(asked_);
    if (!asker.has_answer()) return false;
    asker.take_answer(levels_);
    asked_ = fabric::PortId::none;
    check_.step(&levels_);
    return true;
  }
  const auto target = check_.next_target();
  const fabric::PortId sm_port = target ? sm_port_of(target->port) : fabric::PortId::none;
  if (sm_port == fabric::PortId::none) {
    has_assumed_ = has_assumed_ || target.has_value();
    check_.step(nullptr);
    return true;
  }
  // Even the built-in SA gets one real query, so that a fault which silences it is reported.
  if (const auto* levels =
          askers_.contains(sm_port) ? built_in_levels(sm_port, target->port) : nullptr) {
    check_.step(levels);
    return true;
  }
  asked_ = sm_port;
  askers_.try_emplace(asked_, simulation_.kernel, asked_, [this] { resume_soon(); })
      .first->second.ask(target->lid);
  return true;
}

/// What its PathRecords would say, without the millions of MADs that would carry them.
const inspect::LevelsBySource* CheckJob::built_in_levels(fabric::PortId sm_port,
                                                         fabric::PortId destination) {
  if (!simulation_.manager) return nullptr;
  const manager::Manager& manager = *simulation_.manager;
  const std::optional<bool> has_paths = manager.gives_paths(sm_port, destination);
  if (!has_paths) return nullptr;
  const fabric::Fabric& fabric = simulation_.fabric;
  const auto keys = fabric[destination].tables().p_keys.written();
  const std::tuple key(sm_port, *has_paths, std::vector(keys.begin(), keys.end()));
  if (std::exchange(built_in_key_, key) == key) return &built_in_levels_;

  constexpr std::uint16_t only_sl_0 = 1;
  built_in_levels_.assign(1, 0);
  for (std::uint32_t index = 0; *has_paths && index < check_.view().ports.size(); ++index) {
    const fabric::PortId source{index};
    const Lid lid = check_.view()[source].lid;
    if (lid == Lid::none || manager.gives_paths(sm_port, source) != true ||
        !share_partition(fabric[source], fabric[destination])) {
      continue;
    }
    if (raw(lid) >= built_in_levels_.size()) built_in_levels_.resize(raw(lid) + 1U);
    built_in_levels_[raw(lid)] = only_sl_0;
  }
  return &built_in_levels_;
}

/// The fabric's clock stands still during a slice. A deadline that is already past in real time
/// would have the server run slice after slice to catch up, and serve nobody meanwhile.
void CheckJob::resume_soon() {
  if (pace_ == Pace::manual) return start(fabric::Time::zero());
  const RealClock::time_point now = RealClock::now();
  origin_ = std::min(origin_, now - simulation_.fabric.clock().now());
  // In a rest, a program can make many calls, and not just one between two slices.
  if (now - rested_ >= slice) rested_ = now + rest;
  start(std::max(now, rested_) - origin_ - simulation_.fabric.clock().now());
}

fabric::PortId CheckJob::sm_port_of(fabric::PortId port) const {
  const Lid sm_lid = simulation_.fabric[port].info.get(wire::port_info::sm_lid);
  for (const fabric::PortId id : sm_ports_) {
    if (check_.island_of(id) == check_.island_of(port) && simulation_.fabric[id].owns(sm_lid))
      return id;
  }
  return fabric::PortId::none;
}

}  // namespace ibtwin::control
