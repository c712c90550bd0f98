#include "sim/host/verbs/adapter.hpp"

#include <algorithm>

#include "sim/host/verbs/context.hpp"
#include "sim/host/verbs/qp/queue_pair.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::host::verbs {

Adapter::Adapter(Stack& stack, HostId host, const topology::Device& device, QpTable& qps,
                 std::uint32_t key_seed)
    : stack_(stack),
      fabric_(stack.fabric()),
      host_(host),
      device_(device),
      keys_(stack.copier(), key_seed),
      qps_(qps) {
  for (unsigned number = 1; number <= node().port_count; ++number) {
    ports_.push_back(view_of(port_number(number)));
  }
}

fabric::PortId Adapter::checked_port(unsigned number) const {
  if (number == 0 || number > node().port_count) {
    refuse(std::errc::invalid_argument, "port_num is {}, and the ports of {} are 1 to {}", number,
           device_.name, node().port_count);
  }
  return node().port(port_number(number));
}

std::uint64_t Adapter::limit(Limit limit) const { return stack_.limit(device_.node, limit); }

void Adapter::check(Limit limit, std::string_view argument, std::uint64_t value) const {
  if (value <= this->limit(limit)) return;
  refuse(std::errc::invalid_argument, "{} is {}, and the device's {} is {}", argument, value,
         info(limit).name, this->limit(limit));
}

Use Adapter::charge(Limit limit) {
  std::uint32_t& count = counts_.at(raw(limit));
  if (count >= this->limit(limit)) {
    refuse(std::errc::not_enough_memory, "{} has {} already, and its {} is {}", device_.name, count,
           info(limit).name, this->limit(limit));
  }
  return Use(count);
}

DevicePort Adapter::place(PortNumber number) const {
  return {.device = &device_,
          .number = number,
          .id = node().port(number),
          .is_ethernet = stack_.topology().port({device_.node, number}).is_ethernet};
}

bool Adapter::has_gid(PortNumber number, const Gid& gid) const {
  if (device_.part != topology::Device::Part::virtual_function) {
    return fabric_[node().port(number)].gid_index(gid).has_value();
  }
  const Gid own = gid_of(fabric_, place(number), 0);
  return gid.guid == own.guid && (gid.prefix == own.prefix || gid.prefix == default_subnet_prefix);
}

QueuePair* Adapter::find(QpNumber number) const {
  QueuePair* qp = qps_.find(number);
  return qp != nullptr && &qp->adapter() == this ? qp : nullptr;
}

std::vector<QueuePair*> Adapter::qps() const {
  std::vector<QueuePair*> own = qps_.all();
  std::erase_if(own, [this](const QueuePair* qp) { return &qp->adapter() != this; });
  return own;
}

Adapter::PortView Adapter::view_of(PortNumber number) const {
  namespace port_info = wire::port_info;
  const DevicePort at = place(number);
  const fabric::Port& port = fabric_[at.id];
  PortView view{.is_ethernet = at.is_ethernet,
                .state = state_of(fabric_, at),
                .lid = lid_of(fabric_, at),
                .lmc = port.info.get(port_info::lmc),
                .sm_lid = port.info.get(port_info::sm_lid),
                .sm_sl = port.info.get(port_info::sm_sl)};
  for (unsigned index = 0; index < node().model->p_keys; ++index) {
    view.p_keys.push_back(port.tables().p_keys[index]);
  }
  for (unsigned index = 0; index < port.info.get(port_info::guid_cap); ++index) {
    view.gids.push_back(gid_of(fabric_, at, index));
  }
  return view;
}

void Adapter::review_port(PortNumber number) {
  // A virtual function that has been taken away would otherwise show its adapter's values.
  const bool is_virtual = device_.part == topology::Device::Part::virtual_function;
  if (is_virtual && virtual_function(fabric_, device_) == nullptr) return;
  PortView& now = ports_[raw(number) - 1];
  const PortView before = std::exchange(now, view_of(number));
  const bool was_active = before.state == wire::PortState::active;
  const bool is_active = now.state == wire::PortState::active;
  if (was_active && !is_active) raise(Event::port_error, number);
  if (before.lid != now.lid || before.lmc != now.lmc) raise(Event::lid_change, number);
  if (before.sm_lid != now.sm_lid || before.sm_sl != now.sm_sl) raise(Event::sm_change, number);
  if (before.p_keys != now.p_keys) raise(Event::p_key_change, number);
  if (before.gids != now.gids) raise(Event::gid_change, number);
  if (!was_active && is_active) raise(Event::port_active, number);
}

void Adapter::raise(Event event, PortNumber number) {
  for (Context* context : contexts_) context->raise(event, raw(number));
}

}  // namespace ibtwin::host::verbs
