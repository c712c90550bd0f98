// Runs a simulation by the real clock on a thread of its own, for the programs that connect.
#pragma once

#include <filesystem>
#include <memory>

#include "ibtwin/server/listener.hpp"
#include "ibtwin/server/simulation.hpp"

namespace ibtwin::server {

/// While it exists, the simulation's live state belongs to that thread.
class Server {
 public:
  /// The hosts' trees go into `directory`.
  Server(Simulation& simulation, const Listener& listener, const std::filesystem::path& directory);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// To the programs that are still connected, their devices have been removed.
  ~Server();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace ibtwin::server
