// Putting a command on a host.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "sim/cli/mount.hpp"
#include "sim/cli/preload_reach.hpp"
#include "sim/cli/subcommands.hpp"
#include "sim/transport/remote.hpp"

namespace ibtwin::cli {
namespace {

void warn_if_out_of_reach(const os::Program& command) {
  const auto reason = why_preload_fails(command.program());
  if (!reason) return;
  const std::string line = fmt::format(
      "ibtwin: warning: {} {}, so its own system calls will not see the simulated fabric; "
      "--mount shows it /sys/class/infiniband\n",
      command.name(), *reason);
  std::fputs(line.c_str(), stderr);
}

/// Empty unless that fabric shares its clock.
std::string clock_file_of(const std::string& socket) {
  const auto response =
      nlohmann::json::parse(transport::ask_control(socket, R"({"command": "clock"})"));
  const nlohmann::json file = response.value("/result/shared_file"_json_pointer, nlohmann::json());
  return file.is_string() ? file.get<std::string>() : "";
}

}  // namespace

os::Program command_for(const std::vector<std::string>& words,
                        const twin::ClientEnvironment& client, bool mount) {
  os::Program command(words, client.variables());
  if (!mount) {
    warn_if_out_of_reach(command);
    return command;
  }
  // Only a process with one thread can enter a user namespace. It finds socket and host in its
  // environment.
  std::vector<std::string> wrapped{std::filesystem::canonical("/proc/self/exe"), "exec", "--mount",
                                   "--"};
  wrapped.insert(wrapped.end(), words.begin(), words.end());
  return {wrapped, client.variables()};
}

int perform(const Exec& options) {
  const std::string socket = std::filesystem::absolute(options.socket);
  transport::check_host(socket, options.host);
  const twin::ClientEnvironment client{
      .shim = own_shim(), .socket = socket, .host = options.host, .clock = clock_file_of(socket)};
  const os::Program command(options.command, client.variables());
  if (options.mount) {
    mount_sysfs(client);
  } else {
    warn_if_out_of_reach(command);
  }
  throw os::CannotStart(command.name(), os::Program::Prepared(command).execute());
}

}  // namespace ibtwin::cli
