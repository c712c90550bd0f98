#include "sim/cli/explore.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include "sim/cli/signals.hpp"
#include "sim/cli/subcommands.hpp"
#include "sim/explore/campaign.hpp"
#include "sim/explore/workers.hpp"
#include "sim/os/descriptor.hpp"

namespace ibtwin::cli {
namespace {

/// To these two, 1 means that there is a failure.
constexpr int cannot_run_status = 2;

struct Explore {
  FabricOptions fabric;
  double seconds = 60;
  std::uint64_t episodes = UINT64_MAX;
  unsigned jobs = 0;
  std::pair<unsigned, unsigned> shard{1, 1};
  std::string check;
  std::string function;
  bool real_clock = false;
  bool json = false;
  std::string folder;
};

struct ReplayOptions {
  std::string file;
  std::string opensm;
  std::string check;
  std::string function;
  std::string folder;
  unsigned attempts = 0;
  bool real_clock = false;
};

/// Half as many again as there are cores, since an episode often waits for a jump of its clock.
unsigned default_jobs() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) < 0 ? 2 : (3 * CPU_COUNT(&allowed) + 1) / 2;
}

void print_result(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    os::fail_with_errno("cannot write the output");
}

std::filesystem::path make_folder(const std::string& name) {
  std::error_code error;
  std::filesystem::create_directories(name, error);
  if (error) throw Error(fmt::format("cannot make the folder {}: {}", name, error.message()));
  if (access(name.c_str(), W_OK) != 0) os::fail_with_errno("cannot write into " + name);
  return std::filesystem::canonical(name);
}

/// One line that is rewritten at a terminal, and otherwise a line every ten seconds.
class CampaignProgress {
 public:
  CampaignProgress() = default;
  CampaignProgress(const CampaignProgress&) = delete;
  CampaignProgress& operator=(const CampaignProgress&) = delete;
  ~CampaignProgress() { std::fputs(is_terminal_ ? "\r\033[K" : "", stderr); }

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void show(const explore::Progress& progress) {
    if (seconds() - shown_at_ < (is_terminal_ ? 0.2 : 10)) return;
    shown_at_ = seconds();
    const std::string line = fmt::format(
        "{:.0f} s: {} episodes, {} failures{}", shown_at_, progress.episodes,
        progress.failures.size(),
        progress.shrinking.empty() ? "" : "; shrinking " + progress.shrinking.substr(0, 40));
    std::fprintf(stderr, is_terminal_ ? "\r\033[K%s" : "ibtwin: %s\n", line.c_str());
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double shown_at_ = 0;
};

std::string steps_as_text(const explore::Schedule& schedule) {
  std::string text;
  for (const explore::Step& step : schedule.steps) text += "  " + describe(step) + '\n';
  return text.empty() ? "  without any fault\n" : text;
}

Json campaign_as_json(explore::Progress progress, double seconds) {
  Json result{{"episodes", progress.episodes}, {"seconds", seconds}, {"failures", Json::array()}};
  for (const explore::SavedFailure& failure : progress.failures) {
    result["failures"].push_back({{"file", failure.file},
                                  {"steps", failure.schedule.steps.size()},
                                  {"signature", failure.signature},
                                  {"rate", static_cast<double>(failure.failed) / failure.runs},
                                  {"episodes", progress.counts.extract(failure.signature).mapped()},
                                  {"text", steps_as_text(failure.schedule)}});
  }
  result["unconfirmed"] = Json::array();
  for (const auto& [signature, count] : progress.counts)
    result["unconfirmed"].push_back({{"signature", signature}, {"episodes", count}});
  result["tolerated"] = progress.tolerated;
  return result;
}

std::string campaign_as_text(const Json& result) {
  const auto text_of = [](const Json& value) { return value.get<std::string>(); };
  std::string text;
  for (const Json& kind : result["tolerated"])
    text += fmt::format("Even without faults `ctl check` finds {}, so those do not count.\n",
                        text_of(kind));
  for (const Json& failure : result["failures"]) {
    text += fmt::format("{}: {} (comes again in {:.0f}% of runs)\n{}", text_of(failure["file"]),
                        text_of(failure["signature"]), 100 * failure["rate"].get<double>(),
                        text_of(failure["text"]));
  }
  for (const Json& failure : result["unconfirmed"])
    text += fmt::format("Seen, but not confirmed: {}\n", text_of(failure["signature"]));
  return text + fmt::format("{} episodes in {:.0f} s, {} failure{}\n", to_text(result["episodes"]),
                            result["seconds"].get<double>(), result["failures"].size(),
                            result["failures"].size() == 1 ? "" : "s");
}

int run_explore(const Explore& given) {
  const twin::Source& source = given.fabric.source;
  explore::CampaignOptions options{
      .common = {.subject = {.topology = twin::load_topology(source),
                             .options = given.fabric.twin,
                             .check = given.check,
                             .check_is_function = !given.function.empty()},
                 .topology_name = source.name,
                 .directory = std::filesystem::current_path(),
                 .function = given.function},
      .seed = given.fabric.twin.seed.value_or(0),
      .time = std::chrono::duration<double>(given.seconds),
      .most_episodes = given.episodes,
      .jobs = given.jobs != 0 ? given.jobs : default_jobs(),
      .shard = given.shard.first - 1,
      .shards = given.shard.second,
      .folder = make_folder(given.folder)};
  if (std::filesystem::exists(source.name) || !source.node_name_map.empty() ||
      !source.tables.empty())
    options.common.topology_name.clear();
  options.common.subject.options.shim = own_shim();
  options.common.subject.options.shares_clock = !given.real_clock;

  const Signals signals;
  std::optional<Signal> ending;
  Json result;
  {
    CampaignProgress line;
    const auto progress = run_campaign(options, [&](const explore::Progress& so_far) {
      while ((ending = signals.next(std::chrono::nanoseconds(0))))
        if (ending->asks_to_end()) throw explore::Interrupted();
      line.show(so_far);
    });
    result = campaign_as_json(progress, line.seconds());
  }
  print_result(given.json ? result.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
                          : campaign_as_text(result));
  if (ending) return ending->status();
  return result["failures"].empty() ? 0 : failure_status;
}

explore::Replay prepare_replay(const ReplayOptions& given) {
  explore::Replay replay = explore::read_replay(given.file);
  explore::Subject& subject = replay.subject;
  subject.options.shim = own_shim();
  subject.options.shares_clock = !given.real_clock;
  if (!given.opensm.empty()) subject.options.opensm = given.opensm;
  if (!given.check.empty()) subject.check = given.check;
  subject.check_is_function = !given.function.empty();
  if (!replay.function.empty() && subject.check.empty()) {
    throw Error(fmt::format("{}: its check is the Python function {}; run it with ibtwin.replay",
                            given.file, replay.function));
  }
  // On another machine, or with a command line of today, relative paths start here.
  std::error_code ignored;
  if (given.opensm.empty() && given.check.empty()) current_path(replay.directory, ignored);
  return replay;
}

int run_replay(const ReplayOptions& given) {
  const std::filesystem::path folder = given.folder.empty() ? "" : make_folder(given.folder);
  const explore::Replay replay = prepare_replay(given);
  const Signals signals;
  std::optional<Signal> ending;
  explore::Workers workers(replay.subject, 1, [&] {
    while ((ending = signals.next(std::chrono::nanoseconds(0))))
      if (ending->asks_to_end()) throw explore::Interrupted();
  });
  const unsigned attempts = given.attempts != 0 ? given.attempts : replay.attempts();
  explore::Verdict verdict;
  try {
    for (unsigned attempt = 0; attempt < attempts && !replay.is_repeated_by(verdict); ++attempt)
      verdict = workers.run_one({replay.schedule, folder});
  } catch (const explore::Interrupted&) {
    return ending->status();
  }
  const std::string steps = steps_as_text(replay.schedule);
  if (replay.is_repeated_by(verdict)) {
    const bool is_same = verdict.signature == replay.signature;
    print_result(fmt::format("{}{}\n{}{}\n", verdict.signature,
                             is_same ? "" : " (the file has: " + replay.signature + ")", steps,
                             verdict.detail));
    return failure_status;
  }
  if (!verdict.refusals.empty())
    throw Error(fmt::format("{}: a step was refused: {}", given.file, verdict.refusals[0]));
  print_result(fmt::format("the failure did not come in {} run{}\n{}", attempts,
                           attempts == 1 ? "" : "s", steps));
  if (!verdict.signature.empty()) print_result("but another did: " + verdict.signature + '\n');
  return 0;
}

template <class Options>
void choose(CLI::App& subcommand, Action& chosen, int (*run)(const Options&),
            const std::shared_ptr<Options>& options) {
  subcommand.parse_complete_callback([&chosen, run, options] {
    chosen = [run, options] {
      try {
        return run(*options);
      } catch (const std::exception& error) {
        std::fprintf(stderr, "ibtwin: %s\n", error.what());
        return cannot_run_status;
      }
    };
  });
}

void add_explore(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<Explore>();
  CLI::App& explore =
      *app.add_subcommand("explore", "Try many faults, and save each failure in its smallest form");
  add_manager_options(explore, options->fabric);
  explore.add_option("--out", options->folder, "Where failures are saved")
      ->type_name("FOLDER")
      ->required();
  explore.add_option("--time", options->seconds, "Start no episode later than this")
      ->type_name("SECONDS")
      ->transform(without_unit)
      ->check(CLI::Range(0.0, 1e8))
      ->capture_default_str();
  explore.add_option("--episodes", options->episodes, "Run at most this many")
      ->type_name("N")
      ->check(CLI::Range(0.0, 1e15));
  explore.add_option("--jobs", options->jobs, "Episodes at once (default: by the cores)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024));
  explore.add_option("--shard", options->shard, "Run only the Ith of N parts of the campaign")
      ->type_name("I/N")
      ->delimiter('/');
  explore
      .add_option("--check", options->check, "A shell command that must succeed after each episode")
      ->type_name("COMMAND");
  explore.add_option("--function", options->function)->group("");
  explore.add_flag("--real-clock", options->real_clock, "Do not let the clock jump");
  explore.add_flag("--json", options->json, "Print the result as JSON");
  choose<Explore>(
      explore, chosen,
      [](const Explore& given) {
        if (given.shard.first < 1 || given.shard.first > given.shard.second)
          throw Error("--shard must be I/N, with I from 1 to N");
        return run_explore(given);
      },
      options);
}

void add_replay(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<ReplayOptions>();
  CLI::App& replay = *app.add_subcommand(
      "replay", "Run a saved failure; status 1 if it comes again, 0 if not, 2 if it cannot be run");
  replay.add_option("FILE", options->file, "As `explore` has saved it")->required();
  replay.add_option("--opensm", options->opensm, "In place of the file's command line")
      ->type_name("LINE");
  replay.add_option("--check", options->check, "In place of the file's check")
      ->type_name("COMMAND");
  replay.add_option("--function", options->function)->group("");
  replay.add_option("--out", options->folder, "Keep the logs and the trace there")
      ->type_name("FOLDER");
  replay.add_option("--attempts", options->attempts, "Runs at most (default: by the file's rate)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000));
  replay.add_flag("--real-clock", options->real_clock, "Do not let the clock jump");
  choose(replay, chosen, run_replay, options);
}

}  // namespace

void add_explore_subcommands(CLI::App& app, Action& chosen) {
  add_explore(app, chosen);
  add_replay(app, chosen);
}

}  // namespace ibtwin::cli
