#include "sim/host/verbs/adapter.hpp"

#include <algorithm>

#include "sim/host/verbs/context.hpp"
#include "sim/host/verbs/qp/queue_pair.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::host::verbs {
namespace {

/// If every adapter counted from one number, a program that took its own QP number or key for its
/// peer's would work here, and fail on hardware.
std::uint32_t first_number_on(NodeId node) { return (raw(node) % 251 + 1) * 0x100; }

}  // namespace

Adapter::Adapter(Stack& stack, HostId host, const topology::Device& device)
    : stack_(stack),
      fabric_(stack.fabric()),
      host_(host),
      device_(device),
      keys_(first_number_on(device.node)),
      last_qp_(first_number_on(device.node)) {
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

// A number is not used again for a long time, so a stale packet finds nobody.
QpNumber Adapter::add(QueuePair& qp) {
  constexpr std::uint32_t multicast_qp = wire::qp_number_mask;
  do {
    last_qp_ = last_qp_ + 1 < multicast_qp ? last_qp_ + 1 : raw(QpNumber::gsi) + 1;
  } while (!qps_.emplace(QpNumber{last_qp_}, &qp).second);
  return QpNumber{last_qp_};
}

QueuePair* Adapter::find(QpNumber number) const {
  const auto found = qps_.find(number);
  return found == qps_.end() ? nullptr : found->second;
}

std::vector<QueuePair*> Adapter::qps() const {
  std::vector<QueuePair*> all;
  for (const auto& [number, qp] : qps_) all.push_back(qp);
  std::ranges::sort(all, {}, &QueuePair::number);
  return all;
}

Adapter::PortView Adapter::view_of(PortNumber number) const {
  namespace port_info = wire::port_info;
  const fabric::Port& port = fabric_[node().port(number)];
  PortView view{.is_ethernet = stack_.topology().port({device_.node, number}).is_ethernet,
                .is_active = port.state() == wire::PortState::active,
                .lid = port.lid(),
                .lmc = port.info.get(port_info::lmc),
                .sm_lid = port.info.get(port_info::sm_lid),
                .sm_sl = port.info.get(port_info::sm_sl)};
  for (unsigned index = 0; index < node().model->p_keys; ++index) {
    view.p_keys.push_back(port.tables().p_keys[index]);
  }
  for (unsigned index = 0; index < port.info.get(port_info::guid_cap); ++index) {
    view.gids.push_back(port.gid(index));
  }
  return view;
}

void Adapter::review_port(PortNumber number) {
  PortView& now = ports_[raw(number) - 1];
  const PortView before = std::exchange(now, view_of(number));
  if (before.is_active && !now.is_active) raise(Event::port_error, number);
  if (before.lid != now.lid || before.lmc != now.lmc) raise(Event::lid_change, number);
  if (before.sm_lid != now.sm_lid || before.sm_sl != now.sm_sl) raise(Event::sm_change, number);
  if (before.p_keys != now.p_keys) raise(Event::p_key_change, number);
  if (before.gids != now.gids) raise(Event::gid_change, number);
  if (!before.is_active && now.is_active) raise(Event::port_active, number);
}

void Adapter::raise(Event event, PortNumber number) {
  for (Context* context : contexts_) context->raise(event, raw(number));
}

}  // namespace ibtwin::host::verbs
