#include "sim/explore/judge.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

#include "sim/os/process.hpp"
#include "sim/twin/shared_clock.hpp"

namespace ibtwin::explore {
namespace {

using namespace std::chrono_literals;

std::optional<Failure> problem_with_routes(Testbed& testbed, const Subject& subject) {
  Json result;
  try {
    for (result = testbed.ctl("check --connected --limit 1"); result.contains("job");) {
      testbed.run_until(testbed.now() + 20ms);
      result = testbed.ctl("check --limit 1 --job " + to_text(result["job"]));
    }
  } catch (const Error& error) {
    return Failure{"the SA does not answer", error.what()};
  }
  for (const char* kind : {"unreachable", "forwarding_loops", "broken_trees", "credit_loops"}) {
    if (result[kind]["count"] == 0 || std::ranges::count(subject.tolerated, kind) > 0) continue;
    return Failure{std::string(unsound) + kind, to_text(result[kind])};
  }
  return std::nullopt;
}

std::string states_of_sms(Testbed& testbed) {
  std::string text;
  for (const Json& manager : testbed.ctl("sms")) {
    text += fmt::format("OpenSM {} on {}: {}\n", to_text(manager["sm"]),
                        manager["node"].get<std::string>(), manager["state"].get<std::string>());
  }
  return text;
}

std::optional<Failure> first_problem(Testbed& testbed, const Subject& subject, bool with_routes) {
  if (subject.options.sm == twin::Sm::none) return std::nullopt;
  if (subject.options.sm == twin::Sm::opensm) {
    const unsigned subnets = testbed.subnets();
    const unsigned masters = testbed.count_masters();
    if (masters != subnets)
      return Failure{masters < subnets ? "no master" : "several masters", states_of_sms(testbed)};
  }
  // A link that no SM can reach stays in Init by right, and `wait` leaves those out.
  if (testbed.ctl("status")["links_init"] != 0) {
    const Json waited = testbed.ctl("wait");
    if (!waited["settled"]) return Failure{"ports stay inactive", waited["reason"]};
  }
  return with_routes ? problem_with_routes(testbed, subject) : std::nullopt;
}

}  // namespace

void await_recovery(Testbed& testbed, const Subject& subject, bool with_routes) {
  // OpenSM sweeps every 10 s. A standby takes over after four polls, 10 s apart, have failed.
  const fabric::Time patience = testbed.has_lost_a_manager() ? 120s : 45s;
  const fabric::Time start = testbed.now();
  // A lost trap is made up for only by the next sweep, and what that breaks counts too.
  const bool has_sweeps = subject.options.sm == twin::Sm::opensm;
  for (fabric::Time pause = with_routes && has_sweeps ? 11s : 100ms;; pause = 3s) {
    testbed.run_until(testbed.now() + pause);
    auto problem = first_problem(testbed, subject, with_routes);
    if (!problem) return;
    if (testbed.now() - start >= patience) throw std::move(*problem);
  }
}

void run_check(Testbed& testbed, const Subject& subject, const std::filesystem::path& output) {
  constexpr auto patience = 120s;
  twin::Twin& twin = testbed.twin();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  os::Process check(os::Program({"sh", "-c", subject.check}, twin.client("").variables()),
                    {".", output});
  if (twin.shared_clock() != nullptr && !subject.check_is_function)
    twin.shared_clock()->allow_for_programs(true);
  while (!check.status() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  twin.await_crashes();
  testbed.check_managers();
  if (check.status() == 0) return;
  constexpr std::size_t most_shown = 2000;
  const std::string printed = (std::ostringstream() << std::ifstream(output).rdbuf()).str();
  constexpr int not_found = 127;
  if (check.status() == not_found)
    throw Error("the check cannot be run: " + printed.substr(0, printed.find('\n')));
  throw Failure{check.status() ? fmt::format("the check fails with status {}", *check.status())
                               : fmt::format("the check takes over {} s", patience.count()),
                printed.substr(printed.size() - std::min(printed.size(), most_shown))};
}

}  // namespace ibtwin::explore
