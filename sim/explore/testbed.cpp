#include "sim/explore/testbed.hpp"

#include <thread>

#include "sim/control/ibsim/console.hpp"
#include "sim/twin/managers.hpp"
#include "sim/twin/shared_clock.hpp"

namespace ibtwin::explore {

using simulation::Simulation;
using twin::Managers;

namespace {

twin::TwinOptions options_for(const Subject& subject, std::uint64_t seed,
                              const std::filesystem::path& trace) {
  twin::TwinOptions options = subject.options;
  if (options.sm == twin::Sm::opensm) options.sm = twin::Sm::none;
  options.seed = seed;
  options.trace = trace;
  return options;
}

/// A crash counts as a beginning, since that is a failure and no mistake in the command line.
bool has_begun(Managers& managers, unsigned number) {
  if (managers.smps_sent(number) > 0) return true;
  const Managers::State state = managers.state(number);
  if (!state.status || !state.crash.empty()) return !state.crash.empty();
  throw Error(fmt::format("OpenSM ends with status {} before it has sent anything. It said:{}",
                          *state.status, managers.log_tail(number)));
}

}  // namespace

Testbed::Testbed(const Subject& subject, std::uint64_t seed, const std::filesystem::path& trace)
    : twin_(subject.topology, options_for(subject, seed, trace)) {
  twin_.with(
      [&](Simulation& simulation, Managers&) { watch_ = std::make_unique<SmpWatch>(simulation); });
}

Testbed::~Testbed() {
  try {
    twin_.with([&](Simulation&, Managers&) { watch_.reset(); });
  } catch (const Error&) {  // NOLINT(*-empty-catch)
    // The fabric has stopped for good, so its thread uses the watch no more.
  }
}

Json Testbed::ctl(const std::string& line) {
  const control::Words words = control::split_words(line);
  if (words.empty()) throw Error("a command is empty");
  const Json response = Json::parse(twin_.respond(to_text({{"words", words}})));
  if (response.contains("error")) throw Error(response["error"].get<std::string>());
  has_lost_a_manager_ = has_lost_a_manager_ || words[0] == "sm-kill" || words[0] == "sm-stop";
  return response["result"];
}

void Testbed::with_watch(const std::function<void(SmpWatch&)>& work) {
  twin_.with([&](Simulation&, Managers&) { work(*watch_); });
}

fabric::Time Testbed::now() {
  fabric::Time time{};
  twin_.with([&](Simulation& simulation, Managers&) { time = simulation.fabric.clock().now(); });
  return time;
}

void Testbed::run_until(fabric::Time moment) {
  using Outcome = twin::SharedClock::Outcome;
  const auto limit = [&] { return watch_->has_due_steps() ? fabric::Time::zero() : moment; };
  twin::SharedClock* clock = twin_.shared_clock();
  for (bool is_there = false; !is_there;) {
    const Outcome outcome = clock != nullptr ? clock->try_jump(limit) : Outcome::busy;
    if (outcome == Outcome::jumped) continue;
    if (outcome == Outcome::idle_at_limit) break;
    // Time passes for programs that are busy, too.
    clock != nullptr ? clock->pause() : std::this_thread::sleep_for(std::chrono::milliseconds(1));
    twin_.with([&](Simulation& simulation, Managers&) {
      is_there = simulation.fabric.clock().now() >= limit();
    });
  }
  check_managers();
}

void Testbed::check_managers() {
  twin_.with([&](Simulation&, Managers& managers) {
    for (unsigned number = 0; number < managers.count(); ++number) {
      if (const std::string fate = managers.unexpected_end(number); !fate.empty())
        throw Failure{fate, fmt::format("OpenSM {} said:{}", number, managers.log_tail(number)),
                      true};
    }
  });
}

void Testbed::start_opensms() {
  using namespace std::chrono_literals;
  constexpr auto patience = 120s;
  subnets_ = ctl("sm-start").size();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (bool have_begun = false; !have_begun; std::this_thread::sleep_for(1ms)) {
    if (std::chrono::steady_clock::now() > deadline)
      throw Error(fmt::format("OpenSM has sent no SMP in {} s", patience.count()));
    twin_.with([&](Simulation&, Managers& managers) {
      have_begun = true;
      for (unsigned number = 0; number < managers.count(); ++number)
        have_begun = has_begun(managers, number) && have_begun;
    });
  }
}

unsigned Testbed::count_masters() {
  unsigned masters = 0;
  twin_.with([&](Simulation&, Managers& managers) { masters = managers.count_masters(); });
  return masters;
}

}  // namespace ibtwin::explore
