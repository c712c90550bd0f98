#include "sim/host/cm/stack.hpp"

#include "sim/host/cm/host.hpp"

namespace ibtwin::host::cm {

Stack::Stack(Kernel& kernel) : kernel_(kernel) {}
Stack::~Stack() = default;

Host& Stack::host(HostId id) {
  std::unique_ptr<Host>& made = hosts_[id];
  if (!made) made = std::make_unique<Host>(*this, kernel_, id);
  return *made;
}

Host* Stack::find_host(fabric::PortId port) const {
  if (hosts_.empty()) return nullptr;
  const auto found = hosts_.find(kernel_.hosts().host_of(kernel_.fabric()[port].node));
  return found == hosts_.end() ? nullptr : found->second.get();
}

std::uint32_t Stack::unique_number() {
  // Multiplying by an odd number maps all the others onto each other.
  constexpr std::uint32_t scrambler = 0x9e37'79b1;
  if (++numbers_given_ == 0) ++numbers_given_;
  return numbers_given_ * scrambler;
}

bool Stack::receive(const fabric::Arrival& arrival, bool has_other_receiver) {
  const wire::Mad& message = arrival.packet.mad;
  const wire::Attribute attribute = message.get(wire::mad::attribute);
  if (message.get(wire::mad::class_version) != msg::class_version ||
      attribute < msg::req::attribute || attribute > msg::sidr_rep::attribute ||
      !address_of(kernel_, arrival.port)) {
    return false;
  }
  const Host* known = find_host(arrival.port);
  if (has_other_receiver && (known == nullptr || !known->expects(arrival.packet))) return false;
  host(kernel_.hosts().host_of(kernel_.fabric()[arrival.port].node)).receive(arrival);
  return true;
}

void Stack::note_port_change(fabric::PortId port, bool must_reregister) {
  Host* owner = find_host(port);
  if (Port* used = owner == nullptr ? nullptr : owner->find_port(port))
    used->note_change(must_reregister);
}

void Stack::review_devices(HostId id) {
  if (const auto found = hosts_.find(id); found != hosts_.end()) found->second->review_devices();
}

void Stack::note_loss(fabric::PortId at, fabric::Loss reason, const fabric::Packet& packet) {
  constexpr std::size_t most_remembered = 4096;
  const wire::MgmtClass kind = packet.mad.get(wire::mad::mgmt_class);
  if (hosts_.empty() ||
      (kind != wire::MgmtClass::communication && kind != wire::MgmtClass::administration)) {
    return;
  }
  if (losses_.size() == most_remembered) losses_.clear();
  const std::uint64_t tid = packet.mad.get(wire::mad::tid);
  // A route that the SM has taken away says less than the loss that made it do so.
  if (reason == fabric::Loss::no_route && losses_.contains(tid)) return;
  losses_[tid] = {.drop = {.place = at, .loss = reason, .is_response = is_response(packet.mad)},
                  .attribute = packet.mad.get(wire::mad::attribute)};
}

std::optional<verbs::Drop> Stack::last_drop(std::uint64_t tid,
                                            std::optional<wire::Attribute> sent) const {
  const auto found = losses_.find(tid);
  if (found == losses_.end()) return std::nullopt;
  verbs::Drop drop = found->second.drop;
  if (sent) drop.is_response = found->second.attribute != *sent;
  return drop;
}

}  // namespace ibtwin::host::cm
