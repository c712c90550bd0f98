#include "sim/cli/job.hpp"

#include <fmt/ranges.h>
#include <sys/mman.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>

#include "sim/cli/subcommands.hpp"
#include "sim/os/output_file.hpp"
#include "sim/transport/remote.hpp"
#include "umad_shim/protocol/protocol.hpp"

namespace ibtwin::cli {
namespace {

using JobWords = std::vector<std::string>;

std::string variable_or(const os::Environment& all, const std::string& name,
                        const std::string& otherwise = "") {
  const auto found = all.find(name);
  return found == all.end() ? otherwise : found->second;
}

nlohmann::json ask_fabric(const std::string& socket, const std::string& command,
                          const nlohmann::json& arguments) {
  const nlohmann::json request{{"command", command}, {"arguments", arguments}};
  auto response = nlohmann::json::parse(transport::ask_control(
      socket, request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)));
  if (response.contains("error")) throw Error(response["error"].get<std::string>());
  return std::move(response["result"]);
}

/// Whether one of the files in which users keep settings of UCX and Open MPI has a line for it.
bool is_in_users_files(const os::Environment& all, const std::string& variable) {
  const std::string home = variable_or(all, "HOME");
  const std::size_t mca = variable.find("_MCA_");
  const std::string key = mca == std::string::npos ? variable : variable.substr(mca + 5);
  for (const std::string& path :
       {std::string("ucx.conf"), home + "/ucx.conf",
        variable_or(all, "UCX_CONFIG_DIR") + "/ucx.conf", home + "/.openmpi/mca-params.conf",
        home + "/.prte/mca-params.conf"}) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (CLI::detail::trim_copy(line.substr(0, line.find('='))) == key) return true;
    }
  }
  return false;
}

void set_default(os::Environment& all, const std::string& variable, const std::string& value) {
  if (!all.contains(variable) && !is_in_users_files(all, variable)) all[variable] = value;
}

void add_launcher_settings(os::Environment& all, const std::string& interface) {
  const std::string self = std::filesystem::canonical("/proc/self/exe");
  // Open MPI splits this at spaces and colons. The command's own folder is on the PATH too.
  const bool is_plain = self.find_first_of(" :") == std::string::npos;
  set_default(all, "PRTE_MCA_plm_ssh_agent", (is_plain ? self : "ibtwin") + " rsh");
  // Its daemons refuse lo. The address of a simulated interface keeps them on this machine too.
  if (!all.contains("PRTE_MCA_prte_if_exclude"))
    set_default(all, "PRTE_MCA_prte_if_include", interface);
  // The other way of judging addresses asks the kernel for routes, and finds those to lead to lo.
  set_default(all, "PRTE_MCA_prtereachable", "weighted");
  set_default(all, "PRTE_MCA_prte_keep_fqdn_hostnames", "1");
  // Every host would bind its first rank to the machine's first core.
  set_default(all, "PRTE_MCA_hwloc_default_binding_policy", "none");
}

/// The sum of all -np, or 0.
unsigned ranks_asked_for(const JobWords& words) {
  unsigned total = 0;
  bool has_count = false;
  for (std::size_t index = 0; index + 1 < words.size(); ++index) {
    const std::string& word = words[index];
    if (word == ":") has_count = false;
    const bool is_count =
        word == "-np" || word == "--np" || word == "-n" || word == "--n" || word == "-c";
    // A second one is the program's own.
    if (!is_count || std::exchange(has_count, true)) continue;
    unsigned count = 0;
    const std::string& text = words[index + 1];
    std::from_chars(text.data(), text.data() + text.size(), count);
    total += count;
  }
  return total;
}

bool names_hosts(const std::string& word) {
  const std::string option = word.substr(0, word.find('='));
  return option == "-H" ||
         (option.starts_with('-') && (option.ends_with("-host") || option.ends_with("-hostfile") ||
                                      option.ends_with("-machinefile") ||
                                      option.ends_with("-app") || option.ends_with("-rankfile")));
}

/// A hostfile with a rank on each of the fabric's first hosts, or with more where those are few.
std::string hostfile_for(const std::vector<nlohmann::json>& interfaces, unsigned ranks) {
  JobWords hosts;
  for (const nlohmann::json& entry : interfaces) {
    const auto name = entry["host"].get<std::string>();
    const bool is_usable = std::ranges::all_of(name, [](unsigned char letter) {
      return std::isalnum(letter) != 0 || std::strchr("-._", letter) != nullptr;
    });
    if (is_usable && (hosts.empty() || hosts.back() != name)) hosts.push_back(name);
    if (ranks != 0 && hosts.size() == ranks) break;
  }
  if (hosts.empty()) throw Error("the fabric has no host with an InfiniBand port and a plain name");
  ranks = std::max<unsigned>(ranks, hosts.size());
  std::string text;
  for (std::size_t index = 0; index < hosts.size(); ++index)
    text += fmt::format("{} slots={}\n", hosts[index],
                        (ranks + hosts.size() - 1 - index) / hosts.size());
  return text;
}

/// It lasts for as long as this process and what it becomes.
std::string path_of_memory_file(const std::string& text) {
  const int fd = memfd_create("hostfile", 0);
  if (fd < 0 || os::write_all(fd, text) != 0) os::fail_with_errno("cannot make a hostfile");
  return fmt::format("/proc/self/fd/{}", fd);
}

struct Launch {
  std::string socket = variable_or(os::own_environment(), protocol::socket_variable);
  std::string mpirun = "mpirun";
  JobWords words;
};

std::vector<nlohmann::json> ib_interfaces(const std::string& socket) {
  std::vector<nlohmann::json> all = ask_fabric(socket, "addresses", nlohmann::json::object());
  std::erase_if(all, [](const nlohmann::json& entry) {
    return !entry["interface"].get<std::string>().starts_with("ib");
  });
  if (all.empty()) throw Error("the fabric has no host with an InfiniBand port");
  return all;
}

int run_mpirun(const Launch& launch) {
  const std::string host = variable_or(os::own_environment(), protocol::host_variable);
  const twin::ClientEnvironment client = client_on(launch.socket, host);
  os::Environment all = client.variables();
  add_job_settings(all, client);
  const std::vector<nlohmann::json> interfaces = ib_interfaces(client.socket);
  // Every host's first interface has the same name.
  add_launcher_settings(all, interfaces[0]["interface"]);
  JobWords words{launch.mpirun};
  if (std::ranges::none_of(launch.words, names_hosts)) {
    const std::string hostfile = hostfile_for(interfaces, ranks_asked_for(launch.words));
    words.insert(words.end(), {"--default-hostfile", path_of_memory_file(hostfile)});
  }
  words.insert(words.end(), launch.words.begin(), launch.words.end());
  const os::Program command(words, all);
  throw os::CannotStart(command.name(), os::Program::Prepared(command).execute());
}

int run_rsh(const Launch& launch) {
  const std::string line = fmt::to_string(fmt::join(std::span(launch.words).subspan(1), " "));
  return perform(Exec{.socket = launch.socket,
                      .host = launch.words[0],
                      .command = {"/bin/sh", "-c", line},
                      .is_for_job = true});
}

Action refuse_job_usage(const std::string& message) {
  return [message] {
    fmt::print(stderr, "ibtwin: {}; see --help\n", message);
    return usage_status;
  };
}

}  // namespace

void add_job_settings(os::Environment& all, const twin::ClientEnvironment& client) {
  all[protocol::host_name_variable] =
      ask_fabric(client.socket, "nodes", {{"host", client.host}}).at(0).at("host");
  set_default(all, "UCX_TLS", "rc_verbs,ud_verbs,self");
  // All ranks share one machine's memory, and with UCX's own lengths each would take 40 MiB more.
  if (!all.contains("UCX_IB_RX_QUEUE_LEN") && !all.contains("UCX_RC_RX_QUEUE_LEN"))
    set_default(all, "UCX_RC_VERBS_RX_QUEUE_LEN", "256");
  set_default(all, "OMPI_MCA_pml", "ucx");
  set_default(all, "OMPI_MCA_btl", "self");
  // Open MPI otherwise trusts UCX only with devices whose names start with mlx.
  set_default(all, "OMPI_MCA_opal_common_ucx_devices", "any");
  set_default(all, "OMPI_MCA_mpi_yield_when_idle", "1");
}

void describe_job_subcommands(CLI::App& app) {
  CLI::App& mpirun = *app.add_subcommand("mpirun", "Start an Open MPI job on a running fabric");
  mpirun.add_option("--socket", "The simulator's socket")->type_name("PATH");
  mpirun.add_option("--mpirun", "Open MPI's own command, if it is not on the PATH")
      ->type_name("FILE");
  mpirun.footer(
      "All further words are mpirun's: ibtwin mpirun -np 8 ./program. Without --host or "
      "--hostfile, "
      "each rank gets a host of its own while there are enough.");
  CLI::App& rsh = *app.add_subcommand("rsh", "Run a line of shell on a host, for a job's launcher");
  rsh.add_option("--socket", "The simulator's socket")->type_name("PATH");
  rsh.footer("The host and the line follow, as with ssh: ibtwin rsh HOST COMMAND...");
}

Action parse_job_subcommand(const std::vector<std::string>& words) {
  if (words.empty() || (words[0] != "mpirun" && words[0] != "rsh")) return {};
  if (words.size() > 1 && (words[1] == "--help" || words[1] == "-h")) return {};
  const bool is_rsh = words[0] == "rsh";
  Launch launch;
  auto next = words.begin() + 1;
  for (; next != words.end(); ++next) {
    const std::string option = next->substr(0, next->find('='));
    // Launchers give ssh these, to keep X11 and the standard input out of it.
    if (is_rsh && (option == "-x" || option == "-n")) continue;
    if (option != "--socket" && (is_rsh || option != "--mpirun")) break;
    const bool has_value = option != *next;
    if (!has_value && ++next == words.end()) return refuse_job_usage(option + " needs a value");
    (option == "--socket" ? launch.socket : launch.mpirun) =
        has_value ? next->substr(option.size() + 1) : *next;
  }
  if (next != words.end() && *next == "--") ++next;
  launch.words.assign(next, words.end());
  if (launch.socket.empty())
    return refuse_job_usage("there is no fabric: use this inside `ibtwin run`, or give --socket");
  if (launch.words.size() < (is_rsh ? 2 : 1))
    return refuse_job_usage(is_rsh ? "a host and a command are required" : "a program is required");
  return [launch, is_rsh] { return is_rsh ? run_rsh(launch) : run_mpirun(launch); };
}

}  // namespace ibtwin::cli
