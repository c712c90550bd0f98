// Putting a command on a host.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sim/cli/job.hpp"
#include "sim/cli/mount.hpp"
#include "sim/cli/preload_reach.hpp"
#include "sim/cli/subcommands.hpp"
#include "sim/transport/remote.hpp"
#include "umad_shim/protocol/protocol.hpp"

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

twin::ClientEnvironment client_on(const std::string& socket_path, const std::string& host) {
  const std::string socket = std::filesystem::absolute(socket_path);
  transport::check_host(socket, host);
  return {.shim = own_shim(), .socket = socket, .host = host, .clock = clock_file_of(socket)};
}

int perform(const Exec& options) {
  const twin::ClientEnvironment client = client_on(options.socket, options.host);
  os::Environment variables = client.variables();
  // A program that a job starts on another host must not keep its starter's name.
  if (options.is_for_job || variables.contains(protocol::host_name_variable))
    add_job_settings(variables, client);
  const os::Program command(options.command, variables);
  if (options.mount) {
    mount_sysfs(client);
  } else {
    warn_if_out_of_reach(command);
  }
  throw os::CannotStart(command.name(), os::Program::Prepared(command).execute());
}

}  // namespace ibtwin::cli
