// A umad file on which the manager takes requests. Its MADs travel as any program's do.
#pragma once

#include <functional>
#include <initializer_list>

#include "sim/host/mad/umad_file.hpp"
#include "sim/manager/callback_timer.hpp"

namespace ibtwin::manager {

/// The port with both QP0 and QP1, even if its host shows them as two devices.
host::DevicePort whole_port(const fabric::Fabric& fabric, fabric::PortId port);

class MadService final : private host::UmadFile::Reader {
 public:
  /// Gets requests only: responses and timeouts just end the retries of what was sent.
  using Handler = std::function<void(const host::Message&)>;

  MadService(host::Kernel& kernel, fabric::PortId port, Handler handler);

  /// Gives the agent's id.
  std::uint32_t listen(wire::MgmtClass kind, unsigned class_version,
                       std::initializer_list<wire::Method> methods);
  /// Handles now what has arrived, which otherwise happens from a timer.
  void drain();

  /// Takes a MAD or a whole RMPP message. A request's header addresses its response.
  void send(const host::Header& header, std::vector<std::uint8_t> bytes);
  void send(const host::Header& header, const wire::Mad& mad) {
    send(header, std::vector(mad.bytes.begin(), mad.bytes.end()));
  }

 private:
  void on_message() override { timer_.start_soon(); }
  [[nodiscard]] std::size_t unread() const override { return 0; }

  Handler handler_;
  CallbackTimer timer_;
  host::UmadFile file_;
};

}  // namespace ibtwin::manager
