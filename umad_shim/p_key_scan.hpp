// For each look at a port, libibumad lists its P_Key files with scandir and reads them all. One
// question to the simulator answers such a scan.
#pragma once

#include <string_view>

#include "identity.hpp"

namespace shim {

/// `shown` is the directory as the program knows it.
void begin_p_key_scan(std::string_view shown);
void end_p_key_scan();

/// Spares the look into the tree: gives true and the path without links, if `shown` is a file of
/// the directory that this thread is scanning.
bool resolve_scanned_p_key(std::string_view shown, AttributePath& own_path);

/// The text of an attribute, if this thread is scanning and has not read that key yet. It is at
/// most a millisecond old. Any other attribute ends the scan, and gives an empty text.
std::string_view scanned_p_key(const char* path);

}  // namespace shim
