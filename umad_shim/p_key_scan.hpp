// For each look at a port, libibumad lists its P_Key files with scandir and reads them all. One
// question to the simulator answers such a scan.
#pragma once

#include <string_view>

namespace shim {

void begin_p_key_scan();
/// For anything by which this thread could change a key, or learn of a change.
void end_p_key_scan();

/// The text of an attribute, if this thread is scanning and has not read that key yet. It is at
/// most a millisecond old. Any other attribute ends the scan, and gives an empty text.
std::string_view scanned_p_key(const char* path);

}  // namespace shim
