#include "sim/manager/sm/subnet_manager.hpp"

#include <algorithm>

#include "sim/manager/sm/activation.hpp"

namespace ibtwin::manager {

using fabric::PortId;

SubnetManager::SubnetManager(host::Kernel& kernel, PortId port, bool keep_tables)
    : kernel_(kernel),
      fabric_(kernel.fabric()),
      port_(port),
      next_tables_(keep_tables ? Tables::keep : Tables::replace) {}

void SubnetManager::sweep() {
  // Represses the trap that announces another SM, which would otherwise be sent again to that SM.
  if (master_) master_->drain();
  Discovered found = discover(fabric_, port_, Links::up);
  const Discovered cabled = discover(fabric_, port_, Links::cabled);
  // An SM behind an unplugged cable counts: a user who cuts it off wants the rest to have no SM.
  if (std::ranges::any_of(cabled.end_ports, [&](PortId id) { return runs_sm(id); })) {
    step_down();
    found_as_standby_ = std::move(found);
    next_tables_ = Tables::keep_if_sound;
    return;
  }
  if (master_ && found == master_->found() && is_active(fabric_, found)) return master_->refresh();

  found_as_standby_ = {};
  if (!master_) master_.emplace(kernel_, port_);
  // A snapshot may show IsSM where no SM runs now.
  for (const PortId id : found.end_ports) show_sm(id, id == port_);
  ports_without_lid_ =
      master_->configure(std::move(found), cabled, std::exchange(next_tables_, Tables::replace));
}

bool SubnetManager::sweep_links(std::span<const PortId> links) {
  if (!master_) return true;
  master_->drain();
  return ports_without_lid_ == 0 && master_->update_links(links);
}

bool SubnetManager::runs_sm(PortId port) const {
  // The bit comes first, since asking the kernel makes it set up the port.
  return fabric_[port].shows_sm() && kernel_.mad_port(whole_port(fabric_, port)).is_sm();
}

/// It raises no trap, since the next SM would then look for an SM that has already stepped down.
void SubnetManager::show_sm(PortId port, bool is_sm) { fabric_[port].show_sm(is_sm); }

void SubnetManager::step_down() {
  if (!master_) return;
  master_.reset();
  show_sm(port_, runs_sm(port_));
}

}  // namespace ibtwin::manager
