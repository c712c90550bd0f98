#include "ibtwin/cli/options.hpp"

#include <CLI/CLI.hpp>

#include "ibtwin/protocol.hpp"
#include "ibtwin/topology/built_in.hpp"

namespace ibtwin::cli {
namespace {

constexpr const char* topology_help =
    "An ibnetdiscover dump, an ibsim net file or a built-in fabric";

void add_fabric_options(CLI::App& app, FabricOptions& fabric) {
  fabric.topology = topology::default_built_in;
  app.add_option("-t,--topology", fabric.topology, topology_help)
      ->type_name("TOPOLOGY")
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--sm",
         [&](const std::string& name) {
           fabric.manager = name == "none" ? Manager::none : Manager::opensm;
         },
         "Start the installed OpenSM and wait for the subnet, or leave the ports in Init")
      ->check(CLI::IsMember({"opensm", "none"}))
      ->default_str("opensm");
}

void add_socket(CLI::App& app, std::string& socket) {
  app.add_option("--socket", socket, "The simulator's socket")
      ->type_name("PATH")
      ->envname(protocol::socket_variable)
      ->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; })
      ->required();
}

void add_host(CLI::App& app, std::string& host) {
  app.add_option("--host", host,
                 "A host name, node id, description or GUID (default: where the dump was taken, or "
                 "the first adapter)")
      ->type_name("HOST")
      ->envname(protocol::host_variable);
}

/// The command's own words are kept from CLI11, which would read "[a,b]" as a list.
class CommandLine {
 public:
  CommandLine(int count, char** words) : own_(words + 1, words + count) {
    const auto dashes = std::ranges::find(own_, "--");
    if (dashes == own_.end() || (own_[0] != "run" && own_[0] != "exec")) return;
    command_.assign(dashes + 1, own_.end());
    own_.erase(dashes, own_.end());
  }

  void parse(CLI::App& app) const { app.parse(std::vector(own_.rbegin(), own_.rend())); }

  /// Without the dashes, the command starts at the first word that is no option.
  [[nodiscard]] std::vector<std::string> command(const CLI::App& app) const {
    std::vector<std::string> words = app.remaining();
    if (!words.empty() && words[0].starts_with('-')) throw CLI::ExtrasError({words[0]});
    if (!words.empty() && !command_.empty()) words.emplace_back("--");
    words.insert(words.end(), command_.begin(), command_.end());
    if (words.empty()) throw CLI::RequiredError("A command after --");
    return words;
  }

 private:
  std::vector<std::string> own_;
  std::vector<std::string> command_;
};

CLI::App& add_verb_with_command(CLI::App& app, const std::string& name, const std::string& help) {
  return *app.add_subcommand(name, help)
              ->prefix_command()
              ->footer("The command follows the options: ibtwin " + name +
                       " [OPTIONS] -- COMMAND...");
}

}  // namespace

Options parse(int count, char** words) {
  CLI::App app(
      "A simulated InfiniBand fabric for unmodified OpenSM, diagnostics and libibumad programs.",
      "ibtwin");
  app.set_version_flag("--version", "ibtwin " IBTWIN_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return std::string("ibtwin: ") + error.what() + "; see --help\n";
  });

  Run run;
  CLI::App& run_verb =
      add_verb_with_command(app, "run", "Start a fabric, run a command in it, and end both");
  add_fabric_options(run_verb, run.fabric);
  add_host(run_verb, run.host);

  Serve serve;
  CLI::App& serve_verb =
      *app.add_subcommand("serve", "Keep a fabric running until SIGTERM or Ctrl-C");
  add_fabric_options(serve_verb, serve.fabric);
  add_socket(serve_verb, serve.socket);

  Exec exec;
  CLI::App& exec_verb =
      add_verb_with_command(app, "exec", "Become a command on a host of a running fabric");
  add_socket(exec_verb, exec.socket);
  add_host(exec_verb, exec.host);

  CLI::App& topo = *app.add_subcommand("topo", "Work with topologies")->require_subcommand(1);
  TopoInfo info;
  CLI::App& info_verb = *topo.add_subcommand("info", "Count nodes, links and subnets");
  info_verb.add_flag("--json", info.json, "Print JSON");
  info_verb.add_option("TOPOLOGY", info.topology, topology_help)->required();
  TopoConvert convert;
  CLI::App& convert_verb = *topo.add_subcommand("convert", "Print it as ibnetdiscover would");
  convert_verb.add_option("TOPOLOGY", convert.topology, topology_help)->required();

  try {
    const CommandLine line(count, words);
    line.parse(app);
    if (run_verb) return Run{run.fabric, run.host, line.command(run_verb)};
    if (exec_verb) return Exec{exec.socket, exec.host, line.command(exec_verb)};
    if (serve_verb) return serve;
    if (info_verb) return info;
    if (convert_verb) return convert;
    std::cerr << app.help();
    return Done{usage_status};
  } catch (const CLI::ParseError& error) {
    return Done{app.exit(error) == 0 ? 0 : usage_status};
  }
}

}  // namespace ibtwin::cli
