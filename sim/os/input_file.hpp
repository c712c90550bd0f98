// Reading a user's file, which may be packed with gzip.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace ibtwin::os {

/// The unpacked bytes. Throws Error as "NAME: cause", also as soon as they pass `max_size`.
std::string read_whole_file(const std::string& name, std::size_t max_size);

/// From now on no output may replace a file that this process has read. That suits a command, but
/// not a script, which may well load a file, change it and save it.
void protect_inputs();
bool is_protected_input(const std::filesystem::path& name);
/// For a file that is meant to be saved over.
void unprotect_input(const std::filesystem::path& name);

}  // namespace ibtwin::os
