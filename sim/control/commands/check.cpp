#include "sim/control/check_report.hpp"

namespace ibtwin::control {
namespace {

using CheckJobs = Numbered<CheckJob>;

std::uint64_t start_check(Simulation& simulation, Pace pace, CheckJobs& jobs,
                          const Arguments& arguments) {
  constexpr std::size_t max_jobs = 8;
  const inspect::RouteCheck::Options options{
      .with_switches = arguments.flag("switches"),
      .with_aggregation_nodes = arguments.flag("aggregation_nodes"),
      .only_connected = arguments.flag("connected"),
      .assumed_sl =
          arguments.has("sl") ? static_cast<unsigned>(arguments.integer("sl", 0, 15)) : 0};
  std::erase_if(jobs.by_number, [](const auto& entry) { return entry.second->is_abandoned(); });
  // Each holds a copy of all tables.
  if (jobs.by_number.size() == max_jobs) jobs.by_number.erase(jobs.by_number.begin());
  auto job = std::make_unique<CheckJob>(simulation, pace, options, !arguments.has("sl"));
  jobs.by_number[++jobs.last_number] = std::move(job);
  return jobs.last_number;
}

Json check_routes(Simulation& simulation, const Pace& pace, CheckJobs& checks,
                  const Arguments& arguments) {
  const std::uint64_t limit = arguments.integer("limit");
  const std::uint64_t number = arguments.has("job")
                                   ? arguments.integer("job")
                                   : start_check(simulation, pace, checks, arguments);
  auto& jobs = checks.by_number;
  auto entry = jobs.extract(number);
  if (!entry) throw Error(fmt::format("check: job {} is over, or gave way to newer ones", number));
  CheckJob& job = *entry.mapped();
  job.poll();
  if (job.check().is_done()) return describe_check(simulation, job, limit);
  jobs.insert(std::move(entry));
  return {{"job", number}, {"progress", job.check().progress()}};
}

}  // namespace

void add_check_commands(Commands& commands) {
  commands.push_back(
      {"check",
       Effect::query,
       "Look for unreachable pairs, loops, detours and broken multicast trees, and measure load",
       "check --limit 3",
       {{"sl", Use::option, "Give every path this SL, in place of asking the SA"},
        {"switches", Use::flag, "Paths from and to switches too"},
        {"aggregation_nodes", Use::flag, "Paths from and to SHARP's aggregation nodes too"},
        {"connected", Use::flag, "Only pairs that working links connect"},
        {"limit", Use::option, "The most entries in each list", "10"},
        {"timeout", Use::option, "Seconds to wait for the result", "3600"},
        {"job", Use::option, "Ask again about a check that is under way; ctl does that itself"}},
       check_routes,
       show_check,
       [](const Json& result) { return result.value("sound", false); }});
}

}  // namespace ibtwin::control
