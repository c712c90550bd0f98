// Carries calls from a program to its umad file, and messages back.
#pragma once

#include <optional>

#include "ibtwin/host/umad_file.hpp"
#include "ibtwin/server/call_faults.hpp"
#include "ibtwin/server/frames.hpp"
#include "ibtwin/server/shared_channel.hpp"

namespace ibtwin::server {

class UmadSession final : private host::UmadFile::Reader, private fabric::Timer {
 public:
  /// Replies to the request that opened it.
  UmadSession(host::Kernel& kernel, const host::DevicePort& port, int socket, CallFaults& faults);

  /// False if the frame makes no sense.
  bool handle(const Frame& frame);
  /// Call it when the faults have changed.
  void show_faults() const;

 private:
  std::optional<protocol::Reply> call(const Frame& frame);
  protocol::Reply write(const Frame& frame);
  template <class Request>
  std::optional<protocol::Reply> register_agent(Bytes argument);

  void on_message() override;
  [[nodiscard]] std::size_t unread() const override;
  void on_expiry() override { flush(); }
  void flush();
  [[nodiscard]] int deliver(const host::Message& message) const;

  fabric::Fabric& fabric_;
  HostId host_;
  CallFaults& faults_;
  int socket_;
  SharedChannel channel_;
  host::UmadFile file_;
  std::uint32_t arrived_ = 0;
  std::uint32_t delivered_ = 0;
};

}  // namespace ibtwin::server
