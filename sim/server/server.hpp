// Runs a fabric on a thread of its own, for the programs that connect.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "ibtwin/server/listener.hpp"

namespace ibtwin::fabric {
class Fabric;
}

namespace ibtwin::server {

class Sessions;

/// Whether simulated time follows the real clock, or moves only when a verb says so.
enum class Pace : std::uint8_t { real, manual };

/// While it exists, the fabric and the sessions belong to that thread.
class Server {
 public:
  Server(fabric::Fabric& fabric, Sessions& sessions, const Listener& listener, Pace pace);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// To the programs that are still connected, their devices have been removed.
  ~Server();

  /// Does the work on that thread, and waits for it. Exceptions come through.
  void call(const std::function<void()>& work);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace ibtwin::server
