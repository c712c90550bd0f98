// The manager's own umad file. Its MADs take the same way as any program's.
#pragma once

#include <functional>
#include <initializer_list>

#include "sim/host/mad/umad_file.hpp"
#include "sim/manager/alarm.hpp"

namespace ibtwin::manager {

/// The port as a device that has both QPs, even where its host shows them on two.
host::DevicePort whole_port(const fabric::Fabric& fabric, fabric::PortId port);

class Mailbox final : private host::UmadFile::Reader {
 public:
  /// Gets requests only: responses and timeouts just end the retries of what was sent.
  using Handler = std::function<void(const host::Message&)>;

  Mailbox(host::Kernel& kernel, fabric::PortId port, Handler handler);

  /// Gives the agent's id.
  std::uint32_t listen(wire::MgmtClass kind, unsigned class_version,
                       std::initializer_list<wire::Method> methods);
  /// Handles now what has arrived, which otherwise happens from a timer.
  void drain();

  /// Takes a MAD or a whole RMPP message. A message's own header leads back to its sender.
  void send(const host::Header& header, std::vector<std::uint8_t> bytes);
  void send(const host::Header& header, const wire::Mad& mad) {
    send(header, std::vector(mad.bytes.begin(), mad.bytes.end()));
  }

 private:
  void on_message() override { alarm_.ring_soon(); }
  [[nodiscard]] std::size_t unread() const override { return 0; }

  Handler handler_;
  Alarm alarm_;
  host::UmadFile file_;
};

}  // namespace ibtwin::manager
