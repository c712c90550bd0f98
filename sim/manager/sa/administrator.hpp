// The subnet administrator (IBA vol. 1, 15): gives each request to the code for its record.
#pragma once

#include <memory>
#include <span>

#include "sim/host/kernel.hpp"
#include "sim/manager/sm/subnet.hpp"

namespace ibtwin::manager {

class Administrator {
 public:
  Administrator(host::Kernel& kernel, Subnet& subnet);
  Administrator(const Administrator&) = delete;
  Administrator& operator=(const Administrator&) = delete;
  ~Administrator();

  /// Takes the end ports of the previous sweep, and those that have just been given a LID. A port
  /// in both lists has rebooted, and is reported as out of service and then in service.
  void after_sweep(std::span<const fabric::PortId> before,
                   std::span<const fabric::PortId> renumbered, bool rewrites_tables);
  void forward_trap(fabric::PortId issuer, const wire::SmpData& notice);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ibtwin::manager
