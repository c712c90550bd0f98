#include "sim/transport/clients.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "umad_shim/protocol/protocol.hpp"

namespace ibtwin::transport {
namespace {

/// The listening socket has that name too, but no peer.
bool is_connection_at(int fd, const std::filesystem::path& path) {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (getpeername(fd, generic, &size) != 0) return false;
  size = sizeof address;
  if (getsockname(fd, generic, &size) != 0 || address.sun_family != AF_UNIX) return false;
  const std::string name(address.sun_path, strnlen(address.sun_path, sizeof address.sun_path));
  // A long path is bound by way of its directory's descriptor.
  return name == path ||
         (name.starts_with("/proc/self/fd/") && name.ends_with('/' + path.filename().string()));
}

Client describe_client(int pid) {
  const std::filesystem::path folder = "/proc/" + std::to_string(pid);
  Client client;
  std::getline(std::ifstream(folder / "comm"), client.program);
  std::ifstream environment(folder / "environ");
  const std::string ours = std::string(protocol::host_variable) + '=';
  for (std::string entry; std::getline(environment, entry, '\0');) {
    const std::string value = entry.substr(entry.find('=') + 1);
    if ((entry.starts_with(ours) && !value.empty()) ||
        (entry.starts_with("SIM_HOST=") && client.host.empty()))
      client.host = value;
  }
  return client;
}

}  // namespace

std::map<int, Client> clients_of(const std::string& socket_path) {
  std::map<int, Client> clients;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int fd = std::stoi(entry.path().filename());
    ucred peer{};
    socklen_t size = sizeof peer;
    if (!is_connection_at(fd, socket_path) ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || clients.contains(peer.pid))
      continue;
    if (Client client = describe_client(peer.pid); client.program != "ibtwin")
      clients[peer.pid] = std::move(client);
  }
  return clients;
}

}  // namespace ibtwin::transport
