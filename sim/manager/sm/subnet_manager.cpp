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
  // Above all the trap that announces another SM, which would else be repeated to that SM.
  if (master_) master_->drain();
  Reach reach = discover(fabric_, port_, Links::up);
  if (has_rival()) {
    step_down();
    others_reach_ = std::move(reach);
    next_tables_ = Tables::keep_if_sound;
    return;
  }
  if (master_ && reach == master_->reach() && is_active(fabric_, reach)) return master_->refresh();

  others_reach_ = {};
  if (!master_) master_.emplace(kernel_, port_);
  // A snapshot may show IsSM where no SM runs now.
  for (const PortId id : reach.end_ports) show_sm(id, id == port_);
  ports_without_lid_ =
      master_->configure(std::move(reach), std::exchange(next_tables_, Tables::replace));
}

/// Also one behind an unplugged cable: whoever cuts their SM off means the rest to be without one.
bool SubnetManager::has_rival() const {
  return std::ranges::any_of(discover(fabric_, port_, Links::cabled).end_ports,
                             [&](PortId id) { return runs_sm(id); });
}

bool SubnetManager::runs_sm(PortId port) const {
  // The bit comes first, since asking the kernel makes it set up the port.
  return fabric_[port].shows_sm() && kernel_.mad_port(whole_port(fabric_, port)).is_sm();
}

/// Raises no trap, which would tell the next SM of a rival that is no longer there.
void SubnetManager::show_sm(PortId port, bool is_sm) { fabric_[port].show_sm(is_sm); }

void SubnetManager::step_down() {
  if (!master_) return;
  master_.reset();
  show_sm(port_, runs_sm(port_));
}

}  // namespace ibtwin::manager
