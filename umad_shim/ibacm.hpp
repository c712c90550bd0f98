// ibacm's socket, port file and lock in /run. Each simulated host has its own.
//
// librdmacm asks ibacm for a route before it asks the kernel. The machine's own daemon knows
// another fabric, and one host's would answer for all.
#pragma once

#include <sys/socket.h>

#include "simulator.hpp"

namespace shim {

bool is_ibacm_path(const char* path);
/// False for any other path, and without a simulator.
bool move_ibacm_path(const char* path, PathBuffer& moved);

bool is_ibacm_socket(const sockaddr* address, socklen_t size);
/// For SYS_bind or SYS_connect. It fails as libc's functions do.
int at_ibacm_socket(long system_call, int fd, const sockaddr* address, socklen_t size);

}  // namespace shim
