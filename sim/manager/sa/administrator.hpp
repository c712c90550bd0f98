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

  /// Takes the end ports of the sweep before, and those that have just been given a LID. One that
  /// is in both lists has rebooted, so it has gone and come.
  void follow_sweep(std::span<const fabric::PortId> before,
                    std::span<const fabric::PortId> renumbered, bool rewrites_tables);
  void forward_trap(fabric::PortId issuer, const wire::SmpData& notice);

 private:
  struct Desk;
  std::unique_ptr<Desk> desk_;
};

}  // namespace ibtwin::manager
