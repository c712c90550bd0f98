// The subnet administrator (IBA vol. 1, 15): gives each request to the code for its record.
#pragma once

#include <memory>
#include <span>

#include "sim/host/kernel.hpp"
#include "sim/manager/routing/multicast_trees.hpp"

namespace ibtwin::manager {

class Administrator {
 public:
  Administrator(host::Kernel& kernel, Subnet& subnet);
  Administrator(const Administrator&) = delete;
  Administrator& operator=(const Administrator&) = delete;
  ~Administrator();

  /// Both lists of end ports are sorted.
  void after_sweep(std::span<const fabric::PortId> gone, std::span<const fabric::PortId> come,
                   TreeUpdate trees);
  void forward_trap(fabric::PortId issuer, const wire::SmpData& notice);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ibtwin::manager
