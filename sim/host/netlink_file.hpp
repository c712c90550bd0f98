// A netlink socket of the family NETLINK_RDMA, as far as it lists devices and ports: Linux's nldev.
#pragma once

#include <deque>

#include "sim/host/device_file.hpp"

namespace ibtwin::host {

/// Each write is a datagram to the kernel, and each message a datagram from it.
class NetlinkFile final : public DeviceFile {
 public:
  NetlinkFile(Kernel& kernel, HostId host, Reader* reader)
      : kernel_(kernel), host_(host), reader_(reader) {}

  [[nodiscard]] const topology::Device* device() const override { return nullptr; }
  [[nodiscard]] SizeLimits limits() const override { return {.min_read = 0, .min_write = 0}; }
  std::errc write(FileCall& call) override;

  [[nodiscard]] std::size_t queued() const override { return answers_.size(); }
  [[nodiscard]] std::optional<MessageBytes> peek() const override;
  void pop() override { answers_.pop_front(); }

 private:
  Kernel& kernel_;
  HostId host_;
  Reader* reader_;
  std::deque<std::vector<std::uint8_t>> answers_;
};

}  // namespace ibtwin::host
