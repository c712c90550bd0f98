#include "sim/os/threads.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "sim/os/descriptor.hpp"

namespace ibtwin::os {
namespace {

/// Empty for a thread that has gone.
std::string read_proc_file(int folder, const std::string& name) {
  std::array<char, 4096> buffer;
  std::string text;
  const Descriptor file(openat(folder, name.c_str(), O_RDONLY | O_CLOEXEC));
  for (ssize_t size = 0; file && (size = read(*file, buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), size);
  return text;
}

/// Stops as soon as `visit` gives false. It gets the folder of all threads, and one's name in it.
template <class Visit>
bool all_threads(pid_t process, Visit visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> tasks(
      opendir(("/proc/" + std::to_string(process) + "/task").c_str()), closedir);
  while (const dirent* entry = tasks ? readdir(tasks.get()) : nullptr) {
    if (entry->d_name[0] != '.' && !visit(dirfd(tasks.get()), std::string(entry->d_name)))
      return false;
  }
  return true;
}

void add_children(int folder, const std::string& thread, std::vector<pid_t>& processes) {
  const std::string list = read_proc_file(folder, thread + "/children");
  if (list.empty()) return;
  std::istringstream numbers(list);
  for (pid_t child = 0; numbers >> child;) processes.push_back(child);
}

/// The text that follows the key of a line of /proc's status file.
const char* status_value(const std::string& status, std::string_view key) {
  const std::size_t place = status.find(key);
  return place == std::string::npos ? "" : status.c_str() + place + key.size();
}

}  // namespace

std::optional<SleepingThreads> sleeping_threads(std::vector<pid_t> processes) {
  SleepingThreads threads;
  const auto note_if_asleep = [&](int folder, const std::string& name) {
    const std::string status = read_proc_file(folder, name + "/status");
    const char state = *status_value(status, "\nState:\t");
    const bool is_stopped = state == 'T' || state == 't';
    if (state != 'S' && state != 'Z' && !is_stopped) return false;
    threads[std::stoi(name)] = {
        .switches = std::strtoull(status_value(status, "\nvoluntary_ctxt_switches:"), nullptr, 10),
        .is_stopped = is_stopped};
    add_children(folder, name, processes);
    return true;
  };
  while (!processes.empty()) {
    const pid_t process = processes.back();
    processes.pop_back();
    if (!threads.contains(process) && !all_threads(process, note_if_asleep)) return std::nullopt;
  }
  return threads;
}

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  all_threads(getpid(), [&](int folder, const std::string& name) {
    add_children(folder, name, children);
    return true;
  });
  return children;
}

}  // namespace ibtwin::os
