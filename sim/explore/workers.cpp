#include "sim/explore/workers.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <list>

#include "sim/os/descriptor.hpp"
#include "umad_shim/protocol/managed.hpp"

namespace ibtwin::explore {
namespace {

Json verdict_to_json(const Verdict& verdict) {
  Json phases = Json::array();
  for (const auto& counts : verdict.smps) {
    Json& list = phases.emplace_back(Json::array());
    for (const auto& [kind, count] : counts) list.push_back(Json::array({to_json(kind), count}));
  }
  return Json::array({verdict.signature, verdict.detail, verdict.error, verdict.refusals, phases,
                      verdict.is_crash});
}

Verdict verdict_from_json(const Json& list) {
  Verdict verdict{.signature = list[0],
                  .detail = list[1],
                  .is_crash = list[5],
                  .error = list[2],
                  .refusals = list[3]};
  for (std::size_t phase = 0; phase < verdict.smps.size(); ++phase) {
    for (const Json& entry : list[4][phase])
      verdict.smps[phase][smps_from_json(entry[0])] = entry[1];
  }
  return verdict;
}

[[noreturn]] void work(const Subject& subject, const Workers::Job& job,
                       const std::filesystem::path& directory, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // With all cores at work, a spin only takes time from another episode.
  setenv("IBTWIN_SPIN", "0", 0);
  setenv("TMPDIR", directory.c_str(), 1);
  // A campaign crashes its subject hundreds of times.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  Verdict verdict = run_episode(subject, job.schedule, job.folder);
  if (!job.counts_smps) verdict.smps = {};
  const std::string text = to_text(verdict_to_json(verdict));
  _exit(write(pipe, text.data(), text.size()) == std::ssize(text) ? 0 : 1);
}

class Worker {
 public:
  Worker(const Subject& subject, Workers::Job job, const std::filesystem::path& directory)
      : job_(std::move(job)) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) < 0) os::fail_with_errno("cannot start an episode");
    pipe_ = os::Descriptor(ends[0]);
    const os::Descriptor far_end(ends[1]);
    pid_ = fork();
    if (pid_ < 0) os::fail_with_errno("cannot start an episode");
    if (pid_ == 0) work(subject, job_, directory, *far_end);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (pid_ <= 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] int pipe() const { return *pipe_; }
  [[nodiscard]] const Workers::Job& job() const { return job_; }

  /// For when the pipe is readable. Empty until the process has ended.
  std::optional<Verdict> read_on() {
    std::array<char, 65'536> buffer;
    if (const ssize_t size = read(*pipe_, buffer.data(), buffer.size()); size > 0) {
      text_.append(buffer.data(), size);
      return std::nullopt;
    }
    int state = 0;
    waitpid(std::exchange(pid_, -1), &state, 0);
    if (state == 0) return verdict_from_json(Json::parse(text_));
    if (!WIFSIGNALED(state)) return Verdict{.signature = "ibtwin itself exits with an error"};
    std::string name = protocol::crash_signal_name(WTERMSIG(state));
    if (name.empty()) name = fmt::format("signal {}", WTERMSIG(state));
    return Verdict{.signature = "ibtwin itself dies of " + name};
  }

 private:
  Workers::Job job_;
  os::Descriptor pipe_;
  pid_t pid_ = -1;
  std::string text_;
};

}  // namespace

void Workers::run(const Next& next, const Done& done) {
  constexpr int tick_ms = 100;
  std::list<Worker> running;
  while (true) {
    for (std::optional<Job> job; running.size() < count_ && (job = next());)
      running.emplace_back(subject_, std::move(*job), directory_.path());
    if (running.empty()) return;
    std::vector<pollfd> pipes;
    for (const Worker& worker : running) pipes.push_back({.fd = worker.pipe(), .events = POLLIN});
    poll(pipes.data(), pipes.size(), tick_ms);
    on_tick_();
    auto pipe = pipes.begin();
    running.remove_if([&](Worker& worker) {
      const auto verdict = (pipe++)->revents != 0 ? worker.read_on() : std::nullopt;
      if (verdict && !verdict->error.empty()) throw Error(verdict->error);
      if (verdict) done(worker.job(), *verdict);
      return verdict.has_value();
    });
  }
}

Verdict Workers::run_one(const Job& job) {
  std::optional<Job> only = job;
  Verdict result;
  run([&] { return std::exchange(only, std::nullopt); },
      [&](const Job&, const Verdict& verdict) { result = verdict; });
  return result;
}

std::vector<unsigned> Workers::count_failures(std::span<const Schedule> schedules,
                                              const std::string& signature, unsigned runs) {
  std::vector<unsigned> failures(schedules.size());
  std::size_t started = 0;
  run(
      [&]() -> std::optional<Job> {
        if (started == schedules.size() * runs) return std::nullopt;
        const std::size_t index = started++ / runs;
        return Job{.schedule = schedules[index], .tag = index};
      },
      [&](const Job& job, const Verdict& verdict) {
        failures[job.tag] += verdict.signature == signature ? 1 : 0;
      });
  return failures;
}

}  // namespace ibtwin::explore
