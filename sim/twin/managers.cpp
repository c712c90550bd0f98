#include "sim/twin/managers.hpp"

#include <fmt/core.h>

#include <csignal>
#include <utility>

namespace ibtwin::twin {

std::vector<topology::End> Managers::port_of_each_subnet() const {
  constexpr std::size_t max_subnets = 64;
  auto ports = simulation::manager_ports(simulation_.topology, simulation_.hosts);
  if (ports.empty()) throw Error("the topology has no link for OpenSM to manage");
  if (ports.size() > max_subnets) {
    throw Error(fmt::format("the topology has {} subnets, and OpenSM is started for at most {}",
                            ports.size(), max_subnets));
  }
  return ports;
}

void Managers::start(std::optional<topology::End> port, const Settings& settings) {
  if (pace_ == simulation::Pace::manual) throw Error("OpenSM needs the real clock");
  const unsigned first = count();
  try {
    for (const topology::End end : port ? std::vector{*port} : port_of_each_subnet()) {
      client_.host = simulation_.names.id_of(end.node);
      all_.emplace_back(client_, simulation_.topology.port(end).guid,
                        directory_ / fmt::format("opensm{}", count()), settings)
          .node = end.node;
    }
  } catch (...) {
    while (count() > first) all_.pop_back();
    throw;
  }
}

Managers::State Managers::state(unsigned number) {
  constexpr std::array roles{"starting", "master", "standby"};
  Started& manager = all_[number];
  const auto status = manager.process().status();
  return {.node = manager.node,
          .pid = manager.process().pid(),
          .name = status              ? "ended"
                  : manager.is_frozen ? "frozen"
                                      : roles[raw(manager.role())],
          .has_failed = manager.has_failed(),
          .status = status,
          .log = manager.log_path()};
}

void Managers::signal(unsigned number, int signal) {
  Started& manager = all_[number];
  if (manager.process().status()) return;
  manager.process().signal(signal);
  if (signal == SIGTERM || signal == SIGKILL) manager.is_accounted_for = true;
  if (signal == SIGTERM) manager.process().signal(SIGCONT);
  if (signal != SIGHUP) manager.is_frozen = signal == SIGSTOP;
}

bool Managers::are_ready() {
  bool ready = true;
  for (Started& manager : all_) {
    if (manager.is_accounted_for || manager.is_frozen) continue;
    if (manager.has_failed()) {
      manager.is_accounted_for = true;
      throw Error("OpenSM could not bring the subnet up. It said:" + manager.log_tail());
    }
    ready = ready && manager.role() != OpenSm::Role::starting;
  }
  return ready;
}

std::vector<std::string> Managers::take_exit_messages() {
  std::vector<std::string> messages;
  for (Started& manager : all_) {
    const int status = manager.process().status().value_or(0);
    if (status == 0 || std::exchange(manager.is_accounted_for, true)) continue;
    messages.push_back(
        fmt::format("OpenSM ended with status {}. It said:{}", status, manager.log_tail()));
  }
  return messages;
}

}  // namespace ibtwin::twin
