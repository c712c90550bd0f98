// A running fabric with all that belongs to it: its socket, its files and its subnet managers.
#pragma once

#include <list>

#include "ibtwin/server/opensm.hpp"
#include "ibtwin/server/private_directory.hpp"
#include "ibtwin/server/server.hpp"

namespace ibtwin::server {

enum class Sm : std::uint8_t { builtin, opensm, none };

class Twin {
 public:
  /// Programs can attach when it returns. Without a socket path it chooses a private one.
  /// The built-in manager has the fabric active by then, while OpenSM waits for start_opensm().
  Twin(topology::Topology topology, std::filesystem::path shim, Sm sm,
       const std::string& socket_path = {});

  [[nodiscard]] const topology::Topology& topology() const { return simulation_.topology; }
  [[nodiscard]] const std::string& socket_path() const { return listener_.path(); }
  /// Throws Error, with the nearest names, if there is no such host.
  [[nodiscard]] Seat seat(const std::string& host) const;

  /// One for each subnet.
  void start_opensm();
  std::list<OpenSm>& managers() { return managers_; }

 private:
  std::filesystem::path shim_;
  Simulation simulation_;
  PrivateDirectory directory_;
  Listener listener_;
  Server server_;
  std::list<OpenSm> managers_;
};

}  // namespace ibtwin::server
