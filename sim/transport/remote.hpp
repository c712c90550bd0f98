// Asking a simulator in another process.
#pragma once

#include <string>
#include <string_view>

namespace ibtwin::transport {

/// Throws Error unless a simulator at that path has such a host.
void check_host(const std::string& socket_path, const std::string& host);

/// Gives what Control::respond gives there. Throws Error if no simulator answers.
std::string ask_control(const std::string& socket_path, std::string_view request);

}  // namespace ibtwin::transport
