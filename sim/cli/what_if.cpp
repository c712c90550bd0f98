#include "sim/cli/what_if.hpp"

#include <unistd.h>

#include <cmath>

#include "sim/cli/explore.hpp"
#include "sim/cli/signals.hpp"
#include "sim/cli/subcommands.hpp"
#include "sim/cli/what_if_tables.hpp"
#include "sim/inspect/pictures/report_page.hpp"
#include "sim/os/output_file.hpp"
#include "sim/what_if/what_if.hpp"

namespace ibtwin::cli {
namespace {

struct WhatIf {
  FabricOptions fabric;
  what_if::Question question;
  std::string rank;
  double timeout = what_if::TrialOptions().patience.count();
  std::optional<std::size_t> limit;
  bool json = false;
  std::string report;
};

/// A terminal gets one line that changes. A log gets a line every few seconds, and so none from a
/// short run.
class CountedProgress {
 public:
  explicit CountedProgress(std::string things) : things_(std::move(things)) {}

  void operator()(std::size_t done, std::size_t total) {
    using namespace std::chrono_literals;
    const auto now = std::chrono::steady_clock::now();
    const bool is_last = done == total;
    if (is_last ? !has_shown_ : now - shown_ < (is_terminal_ ? 100ms : 2s)) return;
    shown_ = now;
    has_shown_ = true;
    const std::string line = fmt::format("what-if: {} of {} {}", done, total, things_);
    const std::string text = is_terminal_ ? "\r\033[K" + (is_last ? "" : line) : line + '\n';
    static_cast<void>(os::write_all(STDERR_FILENO, text));
  }

 private:
  std::string things_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool has_shown_ = false;
  std::chrono::steady_clock::time_point shown_ = std::chrono::steady_clock::now();
};

int answer_what_if(const WhatIf& options) {
  // NaN passes CLI11's test of the range.
  if (std::isnan(options.timeout)) throw Error("--timeout is no number");
  const topology::Topology topology = twin::load_topology(options.fabric.source);
  if (!options.report.empty()) os::check_output(options.report);
  what_if::Question question = options.question;
  question.trial.twin = options.fabric.twin;
  question.trial.twin.shim = own_shim();
  question.trial.patience = std::chrono::duration<double>(options.timeout);
  question.trial.hottest_links = options.limit.value_or(question.trial.hottest_links);
  if (!options.rank.empty())
    question.rank = options.rank == "cables" ? what_if::Rank::cables : what_if::Rank::switches;
  question.on_progress = CountedProgress(options.rank.empty() ? "engines" : options.rank);

  // Nobody takes the signals, so one that asks for the end removes the fabric's files and exits.
  const Signals signals;
  const Json result = what_if::answer(topology, question);
  if (!options.report.empty())
    os::write_whole_file(options.report, inspect::what_if_report(topology, result));
  os::print(options.json ? result.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
                         : what_if_as_text(result, options.limit));
  return what_if::is_harmful(result) ? 1 : 0;
}

void add_what_if_options(CLI::App& app, WhatIf& options) {
  const auto is_given = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  what_if::Question& question = options.question;
  app.add_option("--without", question.without,
                 "A switch, a host, an adapter, or a cable as NODE:PORT; may be repeated")
      ->type_name("NODE|PORT")
      ->allow_extra_args(false);
  app.add_option("--hosts", question.hosts,
                 "Count as load only the paths within a job, such as gpu[01-08],gpu12")
      ->type_name("LIST");
  CLI::Option* rank =
      app.add_option("--rank", options.rank, "Try each by itself, and list the most harmful first")
          ->check(CLI::IsMember({"switches", "cables"}));
  app.add_option("--engines", question.engines,
                 "Compare OpenSM's routing engines and ours, such as ftree,updn,builtin")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->check(is_given)
      ->excludes(rank);
  app.add_option("--sl", question.trial.sl, "Give every path this SL, in place of asking OpenSM")
      ->check(CLI::Range(0, 15));
  app.add_option("--timeout", options.timeout, "Seconds to wait for each of OpenSM's sweeps")
      ->type_name("SECONDS")
      ->transform(without_unit)
      ->check(CLI::Range(0.001, 1e9))
      ->capture_default_str();
  app.add_option("--limit", options.limit, "Rows in each table")
      ->check(CLI::Range(1, 1'000'000'000));
  app.add_flag("--json", options.json, "Print JSON, with whole lists");
  app.add_option("--report", options.report, "Also write an HTML page with a picture")
      ->type_name("FILE")
      ->check(is_given);
}

}  // namespace

void add_what_if_subcommand(CLI::App& app, Action& chosen) {
  CLI::App& subcommand = *app.add_subcommand(
      "what-if", "Say what the loss of switches, hosts or cables would do; status 1 if it harms");
  const auto options = std::make_shared<WhatIf>();
  add_manager_options(subcommand, options->fabric);
  add_what_if_options(subcommand, *options);
  subcommand.parse_complete_callback([&chosen, options] {
    chosen = [options] {
      try {
        return answer_what_if(*options);
      } catch (const Error& error) {
        std::fprintf(stderr, "ibtwin: %s\n", error.what());
        return usage_status;
      }
    };
  });
}

}  // namespace ibtwin::cli
