#include "sim/host/verbs/stack.hpp"

#include "sim/host/verbs/device_attributes.hpp"
#include "sim/host/verbs/qp/queue_pair.hpp"

namespace ibtwin::host::verbs {

Stack::Stack(const topology::Topology& topology, const topology::Hosts& hosts,
             fabric::Fabric& fabric, Findings& findings, const CallFaults& call_faults)
    : Timer(fabric.clock()),
      topology_(topology),
      hosts_(hosts),
      fabric_(fabric),
      findings_(findings),
      call_faults_(call_faults) {
  fabric.attach(*this);
}

void Stack::review_faults(HostId host) const {
  for (QueuePair* qp : qps(host)) qp->show_doorbell();
}

void Stack::lower_limit(unsigned fault_id, NodeId node, Limit limit, std::uint64_t value) {
  lowered_[fault_id] = {.node = node, .limit = limit, .value = value};
}

std::uint64_t Stack::limit(NodeId node, Limit limit) const {
  std::uint64_t value = info(limit).value;
  for (const auto& [id, lowered] : lowered_) {
    if (lowered.node == node && lowered.limit == limit) value = std::min(value, lowered.value);
  }
  return value;
}

Adapter& Stack::adapter(const topology::Device& device) {
  if (raw(device.node) >= adapters_.size()) adapters_.resize(raw(device.node) + 1);
  std::unique_ptr<Adapter>& adapter = adapters_[raw(device.node)];
  if (!adapter) adapter = std::make_unique<Adapter>(*this, hosts_.host_of(device.node), device);
  return *adapter;
}

Adapter* Stack::adapter_at(fabric::PortId port) const {
  const std::size_t node = raw(fabric_[port].node);
  return node < adapters_.size() ? adapters_[node].get() : nullptr;
}

std::vector<QueuePair*> Stack::qps(HostId host) const {
  std::vector<QueuePair*> all;
  for (const topology::Device& device : hosts_[host].devices) {
    const Adapter* adapter = adapter_at(fabric_[device.node].first_port);
    if (adapter == nullptr || !has_verbs(fabric_, device)) continue;
    const std::vector<QueuePair*> own = adapter->qps();
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

QueuePair* Stack::requester_of(const fabric::Burst& burst) const {
  const Adapter* adapter = adapter_at(burst.requester_port);
  return adapter == nullptr ? nullptr : adapter->find(burst.requester);
}

void Stack::request_turn(QueuePair& qp) {
  if (std::exchange(qp.awaits_turn, true)) return;
  waiting_.push_back(&qp);
  if (!owner_takes_turns_ && !running()) start(fabric::Time::zero());
}

void Stack::cancel_turn(QueuePair& qp) {
  if (std::exchange(qp.awaits_turn, false)) std::erase(waiting_, &qp);
}

void Stack::take_turns() {
  // In bytes, and some 100 us of work. Requester counts each burst as at least a few KiB.
  std::int64_t budget = fabric::Burst::max_payload;
  while (budget > 0 && !waiting_.empty()) {
    QueuePair& qp = *waiting_.front();
    waiting_.pop_front();
    // While it is sending, the acknowledgements that it gets need not ask for another turn.
    const bool has_more = qp.requester().take_turn(budget);
    qp.awaits_turn = false;
    if (has_more) request_turn(qp);
  }
}

void Stack::on_expiry() {
  take_turns();
  if (has_turns()) start(fabric::Time::zero());
}

WritableBytes Stack::payload_buffer(std::size_t size) {
  payload_.resize(fabric::Burst::max_payload);
  return WritableBytes(payload_).first(size);
}

void Stack::receive(fabric::PortId port, const fabric::Burst& burst) {
  const Adapter* adapter = adapter_at(port);
  const QpNumber number = burst.envelope.destination_qp;
  if (QueuePair* qp = adapter == nullptr ? nullptr : adapter->find(number)) {
    return qp->receive(port, burst);
  }
  note_ignored(port, burst,
               because("there is no QP {:#x} at LID {}. Check the LID and the QP number, and that "
                       "the peer is still running",
                       raw(number), raw(burst.envelope.destination)));
}

void Stack::note_ignored(fabric::PortId at, const fabric::Burst& burst, Reason reason) const {
  if (QueuePair* qp = requester_of(burst)) {
    qp->requester().note_drop(burst, {.place = at, .reason = std::move(reason)});
  }
}

void Stack::note_loss(fabric::PortId at, fabric::Loss reason, const fabric::Burst& burst) {
  if (QueuePair* qp = requester_of(burst)) {
    qp->requester().note_drop(burst, {.place = at, .loss = reason});
  }
}

void Stack::note_port_change(fabric::PortId port, bool must_reregister) {
  Adapter* adapter = adapter_at(port);
  if (adapter == nullptr) return;
  adapter->review_port(fabric_[port].number);
  if (must_reregister) adapter->raise(Event::client_reregister, fabric_[port].number);
}

}  // namespace ibtwin::host::verbs
