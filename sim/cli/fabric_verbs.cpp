#include <fmt/core.h>

#include <algorithm>

#include "ibtwin/cli/orphans.hpp"
#include "ibtwin/cli/verbs.hpp"
#include "ibtwin/server/load_topology.hpp"
#include "ibtwin/server/twin.hpp"
#include "ibtwin/topology/subnets.hpp"

namespace ibtwin::cli {
namespace {

using namespace std::chrono_literals;
using server::OpenSm;
using server::Twin;
using Clock = std::chrono::steady_clock;

std::filesystem::path find_shim() {
  auto shim =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / IBTWIN_SHIM;
  if (!exists(shim)) {
    throw Error(fmt::format("{} is missing; move ibtwin's bin and lib folders only together",
                            shim.string()));
  }
  return shim;
}

/// Unlike fmt::print, it does not throw if nobody reads the stream any more.
void say(std::FILE* stream, const std::string& line) {
  std::fprintf(stream, "%s\n", line.c_str());
  std::fflush(stream);
}

/// Gives the signal, if one ends the wait.
std::optional<Signal> bring_up(Twin& twin, server::Sm manager, const Signals& signals) {
  if (manager == server::Sm::opensm) twin.start_opensm();
  while (!std::ranges::all_of(twin.managers(), &OpenSm::is_up)) {
    if (const auto signal = signals.next(5ms); signal && signal->asks_to_end()) return signal;
  }
  return std::nullopt;
}

/// The fabric goes on without it, as a real one would.
void notice_dead_managers(Twin& twin) {
  twin.managers().remove_if([](OpenSm& manager) {
    const auto status = manager.process().status();
    if (status)
      say(stderr, fmt::format("ibtwin: OpenSM ended with status {}. It said:{}", *status,
                              manager.last_words()));
    return status.has_value();
  });
}

/// Passes signals on. A command that has been asked to end gets a few seconds for it.
int supervise(server::Process& command, Twin& twin, const Signals& signals,
              const Orphans& orphans) {
  constexpr auto never = Clock::time_point::max();
  auto deadline = never;
  while (true) {
    if (const auto status = command.status()) return *status;
    const auto signal = deadline == never ? signals.next() : signals.next(deadline - Clock::now());
    if (Clock::now() >= deadline) {
      command.signal(SIGKILL);
      deadline = never;
    }
    if (!signal || signal->number == SIGPIPE) continue;
    if (signal->number == SIGCHLD) {
      notice_dead_managers(twin);
      orphans.reap();
    } else if (!signal->is_from_terminal || signal->number == SIGHUP) {
      command.signal(signal->number);
      // To OpenSM and many daemons, SIGHUP means to read their files again.
      if (signal->asks_to_end() && signal->number != SIGHUP)
        deadline = std::min(deadline, Clock::now() + 5s);
    }
  }
}

}  // namespace

int perform(const Run& options) {
  topology::Topology topology = server::load_topology(options.fabric.source);
  const Signals signals;
  server::raise_descriptor_limit();
  Twin twin(std::move(topology), find_shim(), options.fabric.manager);
  const server::Command command(options.command, twin.seat(options.host));
  if (const auto signal = bring_up(twin, options.fabric.manager, signals)) return signal->status();

  Orphans orphans;
  server::Process process(command);
  orphans.spare(process.pid());
  const int status = supervise(process, twin, signals, orphans);
  orphans.end_all(signals);
  return status;
}

int perform(const Serve& options) {
  topology::Topology topology = server::load_topology(options.fabric.source);
  const Signals signals;
  server::raise_descriptor_limit();
  Twin twin(std::move(topology), find_shim(), options.fabric.manager, options.socket);
  if (bring_up(twin, options.fabric.manager, signals)) return 0;
  const std::size_t subnets = topology::subnets(twin.topology()).size();
  say(stdout, fmt::format("ready: {} nodes in {} subnet{} at {}", twin.topology().node_count(),
                          subnets, subnets == 1 ? "" : "s", twin.socket_path()));
  while (true) {
    if (const auto signal = signals.next(); signal && signal->asks_to_end()) return 0;
    notice_dead_managers(twin);
  }
}

int perform(const Exec& options) {
  const server::Seat seat{.shim = find_shim(),
                          .socket = std::filesystem::absolute(options.socket),
                          .host = options.host};
  server::check_host(seat.socket, seat.host);
  const server::Command command(options.command, seat);
  throw server::CannotStart(command.name(), server::Command::Prepared(command).execute());
}

}  // namespace ibtwin::cli
