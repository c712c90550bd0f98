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
  IssmFile(Kernel& kernel, const DevicePort& port) : port_(kernel.mad_port(port)) {
    port_.set_sm(true);
  }
  ~IssmFile() override { port_.set_sm(false); }

  [[nodiscard]] std::optional<NodeId> node() const override { return port_.port().node; }

 private:
  MadPort& port_;
};

}  // namespace ibtwin::host
