// What the simulator shares with the preload library of the SMs that it starts.
#pragma once

namespace ibtwin::protocol {

/// Names the SM's private folder.
inline constexpr const char* sm_folder_variable = "IBTWIN_SM_FOLDER";
inline constexpr const char* sm_log_name = "opensm.log";
inline constexpr const char* sm_config_name = "opensm.conf";
/// In that configuration, a site's own file belongs after this line.
inline constexpr const char* site_config_mark = "# The site's settings:\n";

/// The line that a crashing program prints starts so, and goes on as in "SIGSEGV in PLACE".
inline constexpr const char* crash_report_start = "ibtwin: crashed: ";

}  // namespace ibtwin::protocol
