// Telling from a program's file whether the preload library will reach it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ibtwin::cli {

/// Such as "is statically linked". Empty for ordinary programs, scripts and unreadable files.
std::optional<std::string_view> why_preload_fails(const std::string& path);

}  // namespace ibtwin::cli
