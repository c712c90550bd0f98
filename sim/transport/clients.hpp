// The programs that are connected to a socket of this process, as Linux knows them.
#pragma once

#include <map>
#include <string>

namespace ibtwin::transport {

struct Client {
  std::string program;
  /// The host that its environment named when it started; empty for the default one.
  std::string host;
};

/// By pid, without `ibtwin` itself.
std::map<int, Client> clients_of(const std::string& socket_path);

}  // namespace ibtwin::transport
