// The manager on one port. It is master of its subnet unless a program there runs an SM.
#pragma once

#include <optional>

#include "sim/manager/sm/master.hpp"

namespace ibtwin::manager {

class SubnetManager {
 public:
  SubnetManager(host::Kernel& kernel, fabric::PortId port, bool keep_tables);
  SubnetManager(const SubnetManager&) = delete;
  SubnetManager& operator=(const SubnetManager&) = delete;
  ~SubnetManager() { step_down(); }

  void sweep();
  /// A sweep that looks only at these links. False if they need a whole one.
  bool sweep_links(std::span<const fabric::PortId> links);
  /// See Routing::take_work.
  std::uint64_t take_work() { return master_ ? master_->take_work() : 0; }
  /// Null unless it is master.
  [[nodiscard]] const Subnet* subnet() const { return master_ ? &master_->subnet() : nullptr; }

  [[nodiscard]] fabric::PortId port() const { return port_; }
  [[nodiscard]] const Discovered& found() const {
    return master_ ? master_->found() : found_as_standby_;
  }
  [[nodiscard]] bool is_master() const { return master_.has_value(); }
  [[nodiscard]] std::size_t ports_without_lid() const { return ports_without_lid_; }

 private:
  /// Whether a program holds the port's issm file.
  [[nodiscard]] bool runs_sm(fabric::PortId port) const;
  void show_sm(fabric::PortId port, bool is_sm);
  void step_down();

  host::Kernel& kernel_;
  fabric::Fabric& fabric_;
  fabric::PortId port_;
  std::optional<Master> master_;
  /// While another SM has the subnet.
  Discovered found_as_standby_;
  Tables next_tables_;
  std::size_t ports_without_lid_ = 0;
};

}  // namespace ibtwin::manager
