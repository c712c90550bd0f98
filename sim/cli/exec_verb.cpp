// Putting a command on a host.
#include <fmt/core.h>

#include "ibtwin/cli/mount.hpp"
#include "ibtwin/cli/preload_reach.hpp"
#include "ibtwin/cli/verbs.hpp"
#include "ibtwin/server/remote.hpp"

namespace ibtwin::cli {
namespace {

void warn_if_out_of_reach(const server::Command& command) {
  const auto reason = why_preload_fails(command.program());
  if (!reason) return;
  const std::string line = fmt::format(
      "ibtwin: warning: {} {}, so its own system calls will not see the simulated fabric; "
      "--mount shows it /sys/class/infiniband\n",
      command.name(), *reason);
  std::fputs(line.c_str(), stderr);
}

}  // namespace

server::Command command_for(const std::vector<std::string>& words, const server::Seat& seat,
                            bool mount) {
  server::Command command(words, seat);
  if (!mount) {
    warn_if_out_of_reach(command);
    return command;
  }
  // Only a process with one thread can enter a user namespace. It finds the seat in its
  // environment.
  std::vector<std::string> wrapped{std::filesystem::canonical("/proc/self/exe"), "exec", "--mount",
                                   "--"};
  wrapped.insert(wrapped.end(), words.begin(), words.end());
  return {wrapped, seat};
}

int perform(const Exec& options) {
  const server::Seat seat{.shim = own_shim(),
                          .socket = std::filesystem::absolute(options.socket),
                          .host = options.host};
  server::check_host(seat.socket, seat.host);
  const server::Command command(options.command, seat);
  if (options.mount) {
    mount_sysfs(seat);
  } else {
    warn_if_out_of_reach(command);
  }
  throw server::CannotStart(command.name(), server::Command::Prepared(command).execute());
}

}  // namespace ibtwin::cli
