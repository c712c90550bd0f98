// Asking a simulator in another process.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace ibtwin::transport {

/// How long a request waits for its answer, unless its caller says otherwise.
inline constexpr std::chrono::minutes longest_wait{10};

/// Throws Error unless a simulator at that path has such a host.
void check_host(const std::string& socket_path, const std::string& host);

/// Gives what Control::respond gives there. Throws Error if no simulator answers in time.
std::string ask_control(const std::string& socket_path, std::string_view request,
                        std::chrono::milliseconds limit = longest_wait);

}  // namespace ibtwin::transport
