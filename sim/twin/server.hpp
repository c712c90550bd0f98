// Runs a fabric on a thread of its own, for the programs that connect.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "sim/simulation/pace.hpp"
#include "sim/transport/listener.hpp"

namespace ibtwin::fabric {
class Fabric;
}

namespace ibtwin::transport {
class Sessions;
}

namespace ibtwin::twin {

/// While it exists, the fabric and the sessions belong to that thread.
class Server {
 public:
  /// An exception on that thread stops the fabric, and every later call() throws Error with its
  /// message. That is also printed, unless there is an `on_failure` to call.
  Server(fabric::Fabric& fabric, transport::Sessions& sessions, const transport::Listener& listener,
         simulation::Pace pace, std::function<void()> on_failure = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// To the programs that are still connected, their devices have been removed.
  ~Server();

  /// Does the work on that thread, and waits for it. Exceptions come through.
  void call(const std::function<void()>& work);
  /// Does not wait. The work is done before that of any later call().
  void post(std::function<void()> work);

  // These two are for work on that thread.
  /// Grows whenever the server does something for a client.
  [[nodiscard]] std::uint64_t turns() const;
  /// Moves the fabric's clock that far ahead of the real one.
  void skip(std::chrono::nanoseconds span);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace ibtwin::twin
