// Putting a command on a host.
#include "ibtwin/cli/verbs.hpp"
#include "ibtwin/server/remote.hpp"

namespace ibtwin::cli {

server::Command command_for(const std::vector<std::string>& words, const server::Seat& seat,
                            bool /*mount*/) {
  return {words, seat};
}

int perform(const Exec& options) {
  const server::Seat seat{.shim = own_shim(),
                          .socket = std::filesystem::absolute(options.socket),
                          .host = options.host};
  server::check_host(seat.socket, seat.host);
  const server::Command command(options.command, seat);
  throw server::CannotStart(command.name(), server::Command::Prepared(command).execute());
}

}  // namespace ibtwin::cli
