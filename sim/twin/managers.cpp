#include "sim/twin/managers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "sim/os/private_directory.hpp"
#include "sim/os/threads.hpp"

namespace ibtwin::twin {

namespace {

/// The fabric's own folder goes with the fabric.
std::string keep_files(const OpenSm& manager) {
  try {
    os::PrivateDirectory kept;
    copy_file(manager.output_path(), kept.path() / "output");
    if (exists(manager.command().log()))
      copy_file(manager.command().log(), kept.path() / "opensm.log");
    kept.keep();
    return "Its log and output are in " + kept.path().string() + ".";
  } catch (const std::exception& error) {
    return fmt::format("Its log and output cannot be kept ({}).", error.what());
  }
}

}  // namespace

/// The port that the command line names by its GUID, or else one in each subnet.
std::vector<topology::End> Managers::default_ports(const Settings& settings) const {
  constexpr std::size_t max_subnets = 64;
  const Guid guid = OpenSmCommand(settings, {}).guid().value_or(Guid::none);
  if (const auto node = simulation_.topology.find(guid)) {
    for (const fabric::PortId port : simulation_.fabric[*node].ports()) {
      if (simulation_.fabric[port].guid == guid) return {simulation_.cabling.end_of(port)};
    }
  }
  auto ports = simulation::manager_ports(simulation_.topology, simulation_.hosts,
                                         simulation::ManagerKind::opensm);
  if (ports.empty()) throw Error("the topology has no link for OpenSM to manage");
  if (ports.size() > max_subnets) {
    throw Error(fmt::format("the topology has {} subnets, and OpenSM is started for at most {}",
                            ports.size(), max_subnets));
  }
  return ports;
}

SmWatch& Managers::watch_at(fabric::PortId id) {
  const auto ports =
      simulation_.kernel.ports(simulation_.hosts.host_of(simulation_.fabric[id].node));
  const auto port = std::ranges::find(ports, id, &host::DevicePort::id);
  if (port == ports.end()) throw Error(simulation_.names.of(id) + " is no port of a running host");
  return watches_.try_emplace(id, simulation_.kernel.mad_port(*port)).first->second;
}

void Managers::start(std::optional<topology::End> port, const Settings& given) {
  Settings settings = given;
  if (settings.command.empty()) settings.command = default_command;
  if (pace_ == simulation::Pace::manual) throw Error("OpenSM needs the real clock");
  const unsigned first = count();
  try {
    for (const topology::End end : port ? std::vector{*port} : default_ports(settings)) {
      client_.host = simulation_.names.id_of(end.node);
      all_.emplace_back(client_, simulation_.topology.port(end).guid,
                        OpenSmCommand(settings, directory_ / fmt::format("opensm{}", count())),
                        watch_at(simulation_.fabric[end.node].port(end.port)))
          .node = end.node;
    }
  } catch (...) {
    while (count() > first) all_.pop_back();
    throw;
  }
}

Managers::State Managers::state(unsigned number) {
  constexpr std::array roles{"starting", "master", "standby", "discovering"};
  Started& manager = all_[number];
  const auto status = manager.process().status();
  return {.node = manager.node,
          .pid = manager.process().pid(),
          .name = status              ? "ended"
                  : manager.is_frozen ? "frozen"
                                      : roles[raw(manager.role())],
          .has_failed = manager.has_failed(),
          .status = status,
          .log = manager.command().log(),
          .output = manager.output_path(),
          .crash = manager.crash()};
}

void Managers::signal(unsigned number, int signal) {
  Started& manager = all_[number];
  if (manager.process().status()) return;
  if (signal == SIGHUP) manager.command().write_config();
  manager.watch().expect_work();
  manager.process().signal(signal);
  if (signal == SIGTERM || signal == SIGKILL) manager.is_accounted_for = true;
  if (signal == SIGTERM) manager.process().signal(SIGCONT);
  if (signal != SIGHUP) manager.is_frozen = signal == SIGSTOP;
}

Managers::Notes Managers::notes(unsigned number) {
  Started& manager = all_[number];
  Notes notes = manager.notes();
  notes.node = manager.node;
  notes.pid = manager.process().pid();
  return notes;
}

bool Managers::are_ready() {
  bool ready = true;
  for (Started& manager : all_) {
    if (manager.is_accounted_for || manager.is_frozen) continue;
    ready = manager.has_started() && ready;
    if (manager.has_failed()) {
      manager.is_accounted_for = true;
      manager.is_crash_reported = true;
      const std::string crash = manager.crash();
      throw Error(fmt::format("OpenSM could not bring the subnet up{}. {}It said:{}",
                              crash.empty() ? "" : ": " + crash,
                              crash.empty() ? "" : keep_files(manager) + " ", manager.log_tail()));
    }
  }
  return ready;
}

bool Managers::are_idle() {
  std::map<SmWatch*, int> processes;
  // SMs that the user has started count too.
  for (unsigned node = 0; node < simulation_.fabric.node_count(); ++node) {
    for (const fabric::PortId port : simulation_.fabric[NodeId{node}].ports()) {
      if (!simulation_.fabric[port].shows_sm()) continue;
      SmWatch& watch = watch_at(port);
      if (const int pid = watch.probe.pid(); pid != 0) processes[&watch] = pid;
    }
  }
  for (Started& manager : all_) {
    if (manager.process().status()) continue;
    processes[&manager.watch()] = manager.process().pid();
    if (manager.is_frozen) processes.erase(&manager.watch());
  }
  bool idle = true;
  bool has_master = false;
  for (const auto& [watch, pid] : processes) {
    idle = watch->is_idle(pid) && idle;
    has_master = has_master || watch->probe.state() == wire::SmState::master;
  }
  return idle && has_master;
}

unsigned Managers::count_masters() {
  return std::ranges::count_if(all_, [](Started& manager) {
    return !manager.process().status() && manager.watch().probe.state() == wire::SmState::master;
  });
}

Managers::Activity Managers::activity() {
  Activity most = Activity::none;
  for (Started& manager : all_) {
    if (manager.is_reporting()) return Activity::reporting;
    if (!manager.process().status() && !os::sleeping_threads({manager.process().pid()}))
      most = Activity::running;
  }
  return most;
}

std::string Managers::unexpected_end(unsigned number) {
  Started& manager = all_[number];
  const auto status = manager.process().status();
  if (std::string crash = manager.crash(); !crash.empty()) return crash;
  return status && !manager.is_accounted_for ? fmt::format("exit with status {}", *status) : "";
}

/// Empty unless it has crashed or failed since the last call.
std::string Managers::take_message(Started& manager) {
  if (manager.is_reporting()) return {};
  const int status = manager.process().status().value_or(0);
  const std::string crash = manager.crash();
  const bool is_news = crash.empty() ? status != 0 && !std::exchange(manager.is_accounted_for, true)
                                     : !std::exchange(manager.is_crash_reported, true);
  if (!is_news) return {};
  if (status != 0) manager.is_accounted_for = true;
  return fmt::format("OpenSM {}{}. {} It said:{}",
                     status != 0 ? fmt::format("ended with status {}", status) : "has an error",
                     crash.empty() ? "" : " (" + crash + ")", keep_files(manager),
                     manager.log_tail());
}

std::vector<std::string> Managers::take_exit_messages() {
  std::vector<std::string> messages;
  for (Started& manager : all_) messages.push_back(take_message(manager));
  std::erase(messages, "");
  return messages;
}

std::vector<std::string> Managers::take_crash_messages() {
  std::vector<std::string> messages;
  for (Started& manager : all_) {
    if (!manager.crash().empty()) messages.push_back(take_message(manager));
  }
  std::erase(messages, "");
  return messages;
}

}  // namespace ibtwin::twin
