#include "sim/control/managers.hpp"

#include <fmt/core.h>

#include <csignal>

#include "sim/control/control.hpp"

namespace ibtwin::control {

std::vector<unsigned> Managers::start_in_every_subnet(const OpenSm::Settings& settings) {
  constexpr std::size_t max_subnets = 64;
  const auto ports =
      simulation::manager_ports(control_.simulation.topology, control_.simulation.hosts);
  if (ports.empty()) throw Error("the topology has no link for OpenSM to manage");
  if (ports.size() > max_subnets) {
    throw Error(fmt::format("the topology has {} subnets, and OpenSM is started for at most {}",
                            ports.size(), max_subnets));
  }
  return start(ports, settings);
}

std::vector<unsigned> Managers::start(const std::vector<topology::End>& ports,
                                      const OpenSm::Settings& settings) {
  const Control::Setting& setting = control_.setting;
  if (setting.pace == simulation::Pace::manual) throw Error("OpenSM needs the real clock");
  const topology::Topology& topology = control_.simulation.topology;
  std::vector<unsigned> numbers;
  for (const topology::End port : ports) {
    numbers.push_back(static_cast<unsigned>(all_.size()));
    all_.emplace_back(
        os::ClientEnvironment{
            .shim = setting.shim, .socket = setting.socket, .host = topology.node(port.node).id},
        topology.port(port).guid, setting.directory / fmt::format("opensm{}", numbers.back()),
        settings);
  }
  return numbers;
}

void Managers::signal(unsigned number, int signal) {
  os::Process& process = all_[number].process();
  if (process.status()) return;
  process.signal(signal);
  if (signal == SIGTERM || signal == SIGKILL) dismissed_.insert(number);
  if (signal == SIGTERM) process.signal(SIGCONT);
  if (signal == SIGSTOP) {
    frozen_.insert(number);
  } else if (signal != SIGHUP) {
    frozen_.erase(number);
  }
}

bool Managers::are_ready() {
  bool ready = true;
  for (unsigned number = 0; number < all_.size(); ++number) {
    OpenSm& manager = all_[number];
    if (dismissed_.contains(number) || is_frozen(number)) continue;
    if (manager.has_failed()) {
      dismissed_.insert(number);
      throw Error("OpenSM could not bring the subnet up. It said:" + manager.last_words());
    }
    ready = ready && manager.role() != OpenSm::Role::starting;
  }
  return ready;
}

std::vector<std::string> Managers::take_exit_messages() {
  std::vector<std::string> messages;
  for (unsigned number = 0; number < all_.size(); ++number) {
    const auto status = all_[number].process().status();
    if (status.value_or(0) == 0 || !dismissed_.insert(number).second) continue;
    messages.push_back(
        fmt::format("OpenSM ended with status {}. It said:{}", *status, all_[number].last_words()));
  }
  return messages;
}

}  // namespace ibtwin::control
