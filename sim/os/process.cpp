#include "sim/os/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "sim/os/descriptor.hpp"

namespace ibtwin::os {
namespace {

const rlimit& original_descriptor_limit() {
  static const rlimit original = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
  }();
  return original;
}

bool go_to_background(const Process::Background& place, pid_t parent) {
  if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
      chdir(place.directory.c_str()) < 0) {
    return false;
  }
  const int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
  const int output = open(place.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  return dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
         dup2(output, STDERR_FILENO) >= 0;
}

}  // namespace

void raise_descriptor_limit() {
  rlimit limit = original_descriptor_limit();
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void Process::start(const Program& command, const Background* place) {
  const Program::Prepared prepared(command);
  const rlimit limit = original_descriptor_limit();
  const pid_t parent = getpid();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) < 0) throw CannotStart(command.name(), errno);
  const Descriptor failures(ends[0]);
  pid_ = fork();
  int error = errno;
  if (pid_ == 0) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    const bool is_placed = place == nullptr || go_to_background(*place, parent);
    if (is_placed) setrlimit(RLIMIT_NOFILE, &limit);
    error = is_placed ? prepared.execute() : errno;
    _exit(write(ends[1], &error, sizeof error) < 0 ? 1 : 127);
  }
  close(ends[1]);
  if (pid_ > 0 && TEMP_FAILURE_RETRY(read(*failures, &error, sizeof error)) == 0) return;
  if (pid_ > 0) waitpid(pid_, nullptr, 0);
  throw CannotStart(command.name(), error);
}

Process::~Process() {
  if (status_) return;
  signal(SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void Process::signal(int number) const {
  if (!status_) kill(has_own_group_ ? -pid_ : pid_, number);
}

std::optional<int> Process::status() {
  int state = 0;
  if (!status_ && waitpid(pid_, &state, WNOHANG) == pid_) {
    status_ = WIFSIGNALED(state) ? 128 + WTERMSIG(state) : WEXITSTATUS(state);
  }
  return status_;
}

}  // namespace ibtwin::os
