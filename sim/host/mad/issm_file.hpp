// One open of /dev/infiniband/issmN: while it lasts, the port says that it has an SM.
#pragma once

#include "sim/host/kernel.hpp"

namespace ibtwin::host {

class IssmFile final : public DeviceFile {
 public:
  static bool is_free(Kernel& kernel, const DevicePort& port) {
    return !kernel.mad_port(port).is_sm();
  }

  /// The file must be free.
  IssmFile(Kernel& kernel, const DevicePort& port)
      : device_(port.device), port_(kernel.mad_port(port)) {
    port_.set_sm(true);
  }
  ~IssmFile() override { port_.set_sm(false); }

  [[nodiscard]] const topology::Device* device() const override { return device_; }

 private:
  const topology::Device* device_;
  MadPort& port_;
};

}  // namespace ibtwin::host
