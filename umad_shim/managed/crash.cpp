// Prints where a managed SM has crashed, so that two different crashes can be told apart, and then
// lets it die as it would have.
#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <span>
#include <string_view>

#include "umad_shim/protocol/managed.hpp"

namespace {

/// Before glibc 2.34, a handler returns through libpthread.
bool is_libc_or_ours(std::string_view file) {
  return file.starts_with("libc.") || file.starts_with("libpthread.") ||
         file.starts_with("libibtwin_");
}

/// Names the first frame outside libc and ibtwin's libraries, by an offset that addr2line takes.
void print_place(int signal, std::span<void*> frames) {
  const char* start = ibtwin::protocol::crash_report_start;
  for (void* frame : frames) {
    Dl_info place{};
    if (dladdr(frame, &place) == 0 || place.dli_fname == nullptr) continue;
    const char* file = basename(place.dli_fname);
    if (is_libc_or_ours(file)) continue;
    const auto offset = static_cast<char*>(frame) - static_cast<char*>(place.dli_fbase);
    const char* name = ibtwin::protocol::crash_signal_name(signal);
    if (place.dli_sname != nullptr) {
      dprintf(STDERR_FILENO, "\n%s%s in %s (%s+%#tx)\n", start, name, place.dli_sname, file,
              offset);
    } else {
      dprintf(STDERR_FILENO, "\n%s%s in %s+%#tx\n", start, name, file, offset);
    }
    return;
  }
}

void report_crash(int signal) {
  std::array<void*, 32> frames{};
  const int count = backtrace(frames.data(), frames.size());
  print_place(signal, std::span(frames).first(count));
  // The first two are this handler and the kernel's way back from it.
  if (count > 2) backtrace_symbols_fd(&frames[2], count - 2, STDERR_FILENO);
  std::raise(signal);
}

__attribute__((constructor)) void watch_for_crashes() {
  // Its first call loads a library, which is not safe in a handler.
  std::array<void*, 1> frames{};
  backtrace(frames.data(), frames.size());
  for (const auto& [signal, name] : ibtwin::protocol::crash_signals) {
    struct sigaction action {};
    // A sanitizer has its own handlers by now, which tell more.
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = report_crash;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace
