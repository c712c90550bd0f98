#include "sim/cli/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "sim/arguments/units.hpp"
#include "sim/cli/explore.hpp"
#include "sim/cli/help.hpp"
#include "sim/cli/job.hpp"
#include "sim/cli/subcommands.hpp"
#include "sim/cli/topo.hpp"
#include "sim/cli/what_if.hpp"
#include "umad_shim/protocol/protocol.hpp"

namespace ibtwin::cli {
namespace {

/// CLI11 would turn a number that is too large into the largest there is.
std::string check_whole_number(const std::string& text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const char* last = text.data() + text.size();
  std::uint64_t number = 0;
  const char* first = text.data() + (is_hex ? 2 : text.starts_with('+') ? 1 : 0);
  const auto [end, error] = std::from_chars(first, last, number, is_hex ? 16 : 10);
  return error == std::errc{} && end == last
             ? ""
             : text + " is no whole number from 0 to " + std::to_string(UINT64_MAX);
}

void add_fabric_options(CLI::App& app, FabricOptions& fabric) {
  add_manager_options(app, fabric);
  app.add_flag("--shared-clock", fabric.twin.shares_clock,
               "Give programs a clock that jumps when they and the fabric are idle");
  const auto add_file = [&](const std::string& name, std::string& file, const std::string& help) {
    app.add_option(name, file, help)->type_name("FILE")->check([](const std::string& path) {
      return path.empty() ? "the path is empty" : "";
    });
  };
  add_file("--pcap", fabric.twin.pcap, "Capture every packet, for Wireshark");
  add_file("--trace", fabric.twin.trace,
           "Write a line for each MAD; as JSON if FILE ends in .jsonl");
  app.add_flag("--skip-timeouts", fabric.twin.skip_timeouts,
               "Do not wait for timeouts that are certain to expire");
}

CLI::Option* add_socket(CLI::App& app, std::string& socket) {
  return app.add_option("--socket", socket, "The simulator's socket")
      ->type_name("PATH")
      ->envname(protocol::socket_variable)
      ->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; });
}

void add_host(CLI::App& app, std::string& host, bool& mount) {
  app.add_flag("--mount", mount, "Mount the host's sysfs too, for Go and static programs");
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
    if (dashes == own_.end() || own_[0] == "topo" || own_[0] == "serve") return;
    command_.assign(dashes + 1, own_.end());
    own_.erase(dashes, own_.end());
  }

  void parse(CLI::App& app) const { app.parse(std::vector(own_.rbegin(), own_.rend())); }

  /// Without the dashes, the command starts at the first word that is no option.
  [[nodiscard]] std::vector<std::string> words(const CLI::App& app) const {
    std::vector<std::string> words = app.remaining();
    if (!words.empty() && words[0].starts_with('-')) throw CLI::ExtrasError({words[0]});
    if (!words.empty() && !command_.empty()) words.emplace_back("--");
    words.insert(words.end(), command_.begin(), command_.end());
    return words;
  }

  [[nodiscard]] std::vector<std::string> command(const CLI::App& app) const {
    std::vector<std::string> command = words(app);
    if (command.empty()) throw CLI::RequiredError("A command after --");
    return command;
  }

 private:
  std::vector<std::string> own_;
  std::vector<std::string> command_;
};

CLI::App& add_subcommand_with_program(CLI::App& app, const std::string& name,
                                      const std::string& help) {
  return *app.add_subcommand(name, help)
              ->prefix_command()
              ->footer("The command follows the options: ibtwin " + name +
                       " [OPTIONS] -- COMMAND...");
}

template <class Options>
Action to_perform(Options options) {
  return [options = std::move(options)] { return perform(options); };
}

/// --json may also follow the command.
Action ctl_action(Ctl ctl, std::vector<std::string> words) {
  const auto dashes = std::ranges::find(words, "--");
  if (const auto json = std::find(words.begin(), dashes, "--json"); json != dashes) {
    words.erase(json);
    ctl.json = true;
  }
  ctl.words = std::move(words);
  if (Action help = ctl_help(ctl)) return help;
  if (ctl.socket.empty()) throw CLI::RequiredError("Outside `ibtwin run`, --socket");
  return to_perform(std::move(ctl));
}

void add_introduction(CLI::App& app, const std::vector<std::string>& words) {
  app.description(
      "A simulated InfiniBand fabric for unmodified OpenSM, diagnostics, RDMA programs and MPI.");
  app.set_version_flag("--version", "ibtwin " IBTWIN_VERSION);
  app.failure_message([&app, words](const CLI::App*, const CLI::Error& error) {
    // A mistyped word is the likely cause of whatever CLI11 has noticed first.
    const std::string unknown = describe_unknown_word(app, words);
    return "ibtwin: " + cut_short(unknown.empty() ? error.what() : unknown) + "; see --help\n";
  });
}

}  // namespace

void add_manager_options(CLI::App& app, FabricOptions& fabric) {
  add_source_options(app, fabric.source);
  app.add_option_function<std::string>(
         "--sm", [&](const std::string& name) { fabric.twin.sm = twin::parse_sm(name); },
         "The subnet manager: our own, the installed OpenSM, or none, which leaves ports in Init")
      ->check(CLI::IsMember({"builtin", "opensm", "none"}))
      ->default_str("builtin");
  app.add_option(
         "--opensm", fabric.twin.opensm,
         "Your own command line for OpenSM, such as \"./opensm -R nue\"; implies --sm opensm")
      ->type_name("LINE")
      ->check(
          [](const std::string& line) { return line.empty() ? "the command line is empty" : ""; });
  app.final_callback([&] {
    if (fabric.twin.opensm.empty()) return;
    if (app.count("--sm") == 0) fabric.twin.sm = twin::Sm::opensm;
    if (fabric.twin.sm == twin::Sm::builtin) throw CLI::ExcludesError("--opensm", "--sm builtin");
  });
  app.add_option("--seed", fabric.twin.seed,
                 "For the chances of faults; otherwise a snapshot's own, or 0")
      ->check(check_whole_number)
      ->type_name("N");
}

std::string without_unit(const std::string& time) {
  const auto seconds = seconds_in(time);
  return seconds ? fmt::to_string(*seconds) : time;
}

Action parse(int count, char** words) {
  if (Action job = parse_job_subcommand({words + 1, words + count})) return job;
  CLI::App app("", "ibtwin");
  add_introduction(app, {words + 1, words + count});
  app.require_subcommand(0, 1);

  Run run;
  CLI::App& run_subcommand =
      add_subcommand_with_program(app, "run", "Start a fabric, run a command in it, and end both");
  add_fabric_options(run_subcommand, run.fabric);
  add_host(run_subcommand, run.host, run.mount);
  run_subcommand.add_flag("--strict", run.strict,
                          "Fail if there are findings, or an OpenSM has crashed");

  Serve serve;
  CLI::App& serve_subcommand =
      *app.add_subcommand("serve", "Keep a fabric running until SIGTERM or Ctrl-C");
  add_fabric_options(serve_subcommand, serve.fabric);
  add_socket(serve_subcommand, serve.fabric.twin.socket)->required();

  Exec exec;
  CLI::App& exec_subcommand =
      add_subcommand_with_program(app, "exec", "Become a command on a host of a running fabric");
  add_socket(exec_subcommand, exec.socket)->required();
  add_host(exec_subcommand, exec.host, exec.mount);
  exec_subcommand.add_flag("--job", exec.is_for_job, "Set the host name, and make UCX use verbs");
  describe_job_subcommands(app);

  Ctl ctl;
  CLI::App& ctl_subcommand =
      *app.add_subcommand("ctl", "Query or change a running fabric")->prefix_command();
  ctl_subcommand.footer(
      "A command follows the options; `ibtwin ctl help` lists them. Without one, they are read "
      "from standard input.");
  add_socket(ctl_subcommand, ctl.socket);
  ctl_subcommand.add_flag("--json", ctl.json, "Print results as JSON");

  Action chosen;
  add_explore_subcommands(app, chosen);
  add_what_if_subcommand(app, chosen);
  add_topo_subcommands(app, chosen);
  add_help_subcommand(app, chosen);
  // Subcommands that were added after this would inherit it.
  app.footer("Try `ibtwin run -- ibstat`. `ibtwin help SUBCOMMAND` explains one.");

  try {
    const CommandLine line(count, words);
    line.parse(app);
    if (run_subcommand) {
      run.command = line.command(run_subcommand);
      return to_perform(run);
    }
    if (exec_subcommand) exec.command = line.command(exec_subcommand);
    if (exec_subcommand) return to_perform(exec);
    if (serve_subcommand) return to_perform(serve);
    if (ctl_subcommand) return ctl_action(ctl, line.words(ctl_subcommand));
    if (chosen) return chosen;
    std::cerr << app.help();
    return [] { return usage_status; };
  } catch (const CLI::ParseError& error) {
    return [status = app.exit(error) == 0 ? 0 : usage_status] { return status; };
  }
}

}  // namespace ibtwin::cli
