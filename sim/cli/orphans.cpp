#include "sim/cli/orphans.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace ibtwin::cli {
namespace {

pid_t parent_of(const std::filesystem::path& process) {
  std::string line;
  std::getline(std::ifstream(process / "stat"), line, '\0');
  // The name, in parentheses, may hold anything.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  fields >> state >> parent;
  return parent;
}

std::set<pid_t> children() {
  std::set<pid_t> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (pid > 0 && parent_of(entry) == getpid()) found.insert(pid);
  }
  return found;
}

}  // namespace

Orphans::Orphans()
    : spared_(children()), cleanup_([earlier = spared_] {
        for (const pid_t child : children()) {
          if (!earlier.contains(child)) kill(child, SIGKILL);
        }
      }) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

std::set<pid_t> Orphans::living() const {
  std::set<pid_t> found = children();
  std::erase_if(found, [&](pid_t child) {
    return spared_.contains(child) || waitpid(child, nullptr, WNOHANG) != 0;
  });
  return found;
}

void Orphans::reap() const { static_cast<void>(living()); }

void Orphans::end_all(const Signals& signals) const {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  std::set<pid_t> warned;
  // Each that ends may leave children of its own. One that we may not signal has changed its user.
  for (bool any = true; any;) {
    any = false;
    const bool is_late = std::chrono::steady_clock::now() >= deadline;
    for (const pid_t child : living()) {
      const int polite = warned.insert(child).second ? SIGTERM : 0;
      any = kill(child, is_late ? SIGKILL : polite) == 0 || any;
    }
    if (any) static_cast<void>(signals.next(20ms));
  }
}

}  // namespace ibtwin::cli
