// A preload library for managed SMs. It prints where a program has crashed, so that two different
// crashes can be told apart, and then lets it die as it would have.
#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <span>

#include "umad_shim/protocol/clock.hpp"

namespace {

/// The first frame outside libc and ibtwin's libraries, as an offset that addr2line takes.
void report_crash(int signal) {
  std::array<void*, 32> frames{};
  for (void* frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
    Dl_info place{};
    if (dladdr(frame, &place) == 0 || place.dli_fname == nullptr) continue;
    const char* name = basename(place.dli_fname);
    if (std::strncmp(name, "libc.", 5) == 0 || std::strncmp(name, "libibtwin_", 10) == 0) continue;
    dprintf(2, "\n%s%s+%#tx\n", ibtwin::protocol::crash_report_start, name,
            static_cast<char*>(frame) - static_cast<char*>(place.dli_fbase));
    break;
  }
  std::raise(signal);
}

__attribute__((constructor)) void watch_for_crashes() {
  // Its first call loads a library, which is not safe in a handler.
  std::array<void*, 1> frames{};
  backtrace(frames.data(), frames.size());
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}) {
    struct sigaction action {};
    // A sanitizer has its own handlers by now, which tell more.
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = report_crash;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace
