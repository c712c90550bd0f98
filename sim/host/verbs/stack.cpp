#include "sim/host/verbs/stack.hpp"

#include "sim/host/verbs/qp/queue_pair.hpp"

namespace ibtwin::host::verbs {
namespace {

/// If every adapter counted from one number, a program that took its own QP number or key for its
/// peer's would work here, and fail on hardware.
std::uint32_t first_number_on(NodeId node) { return (raw(node) % 251 + 1) * 0x100; }

}  // namespace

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
  if (raw(device.node) >= functions_.size()) functions_.resize(raw(device.node) + 1);
  const std::uint32_t seed = first_number_on(device.node);
  std::unique_ptr<Functions>& functions = functions_[raw(device.node)];
  if (!functions) functions = std::make_unique<Functions>(Functions{.qps = QpTable(seed)});
  for (Adapter& adapter : functions->adapters) {
    if (&adapter.device() == &device) return adapter;
  }
  const auto key_seed = static_cast<std::uint32_t>(seed + (functions->adapters.size() << 16U));
  return functions->adapters.emplace_back(*this, hosts_.host_of(device.node), device,
                                          functions->qps, key_seed);
}

Stack::Functions* Stack::functions_of(NodeId node) const {
  return raw(node) < functions_.size() ? functions_[raw(node)].get() : nullptr;
}

std::vector<QueuePair*> Stack::qps(HostId host) const {
  std::vector<QueuePair*> all;
  for (const topology::Device& device : hosts_[host].devices) {
    const Functions* functions = functions_of(device.node);
    if (functions == nullptr) continue;
    for (const Adapter& adapter : functions->adapters) {
      if (&adapter.device() == &device) std::ranges::copy(adapter.qps(), std::back_inserter(all));
    }
  }
  return all;
}

QueuePair* Stack::find(fabric::PortId port, QpNumber number) const {
  const Functions* functions = functions_of(fabric_[port].node);
  return functions == nullptr ? nullptr : functions->qps.find(number);
}

QueuePair* Stack::requester_of(const fabric::Burst& burst) const {
  return find(burst.requester_port, burst.requester);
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
    if (qp.requester().outstanding() > 1) copier_.begin_batch();
    // While it is sending, the acknowledgements that it gets need not ask for another turn.
    const bool has_more = qp.requester().take_turn(budget);
    copier_.end_batch();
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
  if (is_multicast(burst.envelope.destination)) {
    if (const Functions* functions = functions_of(fabric_[port].node)) {
      for (const Adapter& adapter : functions->adapters) adapter.groups.deliver(port, burst);
    }
    return;
  }
  const QpNumber number = burst.envelope.destination_qp;
  if (QueuePair* qp = find(port, number)) return qp->receive(port, burst);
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
  if (port_watcher_) port_watcher_(port, must_reregister);
  Functions* functions = functions_of(fabric_[port].node);
  if (functions == nullptr) return;
  for (Adapter& adapter : functions->adapters) {
    adapter.review_port(fabric_[port].number);
    if (must_reregister) adapter.raise(Event::client_reregister, fabric_[port].number);
  }
}

}  // namespace ibtwin::host::verbs
