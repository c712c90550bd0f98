// What the simulator shares with the preload library of the SMs that it starts.
#pragma once

#include <array>
#include <csignal>

namespace ibtwin::protocol {

/// Names the SM's private folder.
inline constexpr const char* sm_folder_variable = "IBTWIN_SM_FOLDER";
inline constexpr const char* sm_log_name = "opensm.log";
inline constexpr const char* sm_config_name = "opensm.conf";
/// In that configuration, a site's own file belongs after this line.
inline constexpr const char* site_config_mark = "# The site's settings:\n";

/// The line that a crashing program prints starts so, and goes on as in "SIGSEGV in PLACE".
inline constexpr const char* crash_report_start = "ibtwin: crashed: ";

struct CrashSignal {
  int number;
  const char* name;
};

inline constexpr std::array crash_signals{
    CrashSignal{SIGSEGV, "SIGSEGV"}, CrashSignal{SIGBUS, "SIGBUS"}, CrashSignal{SIGABRT, "SIGABRT"},
    CrashSignal{SIGFPE, "SIGFPE"}, CrashSignal{SIGILL, "SIGILL"}};

/// Empty if that signal is no sign of a crash.
inline const char* crash_signal_name(int signal) {
  for (const CrashSignal& each : crash_signals) {
    if (each.number == signal) return each.name;
  }
  return "";
}

}  // namespace ibtwin::protocol
