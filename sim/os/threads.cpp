#include "sim/os/threads.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <cstdlib>
#include <memory>

namespace ibtwin::os {
namespace {

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  const std::unique_ptr<DIR, int (*)(DIR*)> tasks(
      opendir(("/proc/" + std::to_string(process) + "/task").c_str()), closedir);
  while (const dirent* entry = tasks ? readdir(tasks.get()) : nullptr) {
    if (entry->d_name[0] != '.') threads.push_back(std::stoi(entry->d_name));
  }
  return threads;
}

/// The text that follows the key of a line of /proc's status file.
const char* status_value(std::string_view status, std::string_view key) {
  const std::size_t place = status.find(key);
  return place == std::string_view::npos ? "" : &status[place + key.size()];
}

}  // namespace

/// Empty for a thread that has gone. A null follows the text, which lasts until the next call.
std::string_view ThreadWatch::read(pid_t thread, Descriptor Thread::*file) {
  constexpr std::size_t most_threads = 64;
  constexpr std::size_t most_bytes = 16'384;
  // This also drops those that have ended.
  if (threads_.size() > most_threads) threads_.clear();
  Descriptor& opened = threads_[thread].*file;
  if (!opened) {
    const std::string id = std::to_string(thread);
    const char* name = file == &Thread::status ? "/status" : "/children";
    opened = Descriptor(open(("/proc/" + id + "/task/" + id + name).c_str(), O_RDONLY | O_CLOEXEC));
  }
  buffer_.resize(most_bytes + 1);
  const ssize_t size = opened ? pread(*opened, buffer_.data(), most_bytes, 0) : -1;
  if (size < 0) {
    threads_.erase(thread);
    return "";
  }
  buffer_[size] = '\0';
  return {buffer_.data(), static_cast<std::size_t>(size)};
}

std::optional<SleepingThread> ThreadWatch::look_at(pid_t thread) {
  const std::string_view status = read(thread, &Thread::status);
  const char state = *status_value(status, "\nState:\t");
  const bool is_stopped = state == 'T' || state == 't';
  if (state != 'S' && state != 'Z' && !is_stopped) {
    last_running_ = status.empty() ? 0 : thread;
    return std::nullopt;
  }
  return SleepingThread{
      .switches = std::strtoull(status_value(status, "\nvoluntary_ctxt_switches:"), nullptr, 10),
      .is_stopped = is_stopped};
}

void ThreadWatch::add_children(pid_t thread, std::vector<pid_t>& processes) {
  const std::string_view list = read(thread, &Thread::children);
  char* end = nullptr;
  for (const char* next = list.data(); const long child = std::strtol(next, &end, 10); next = end)
    processes.push_back(static_cast<pid_t>(child));
}

bool ThreadWatch::is_still_running() {
  const pid_t thread = std::exchange(last_running_, 0);
  return thread != 0 && !look_at(thread);
}

std::optional<SleepingThreads> ThreadWatch::look(std::vector<pid_t> processes) {
  SleepingThreads threads;
  while (!processes.empty()) {
    const pid_t process = processes.back();
    processes.pop_back();
    if (threads.contains(process)) continue;
    for (const pid_t thread : threads_of(process)) {
      const auto found = look_at(thread);
      if (!found) return std::nullopt;
      threads[thread] = *found;
      add_children(thread, processes);
    }
  }
  return threads;
}

std::vector<pid_t> ThreadWatch::own_children() {
  std::vector<pid_t> children;
  for (const pid_t thread : threads_of(getpid())) add_children(thread, children);
  return children;
}

}  // namespace ibtwin::os
