#include "sim/host/verbs/attached_groups.hpp"

#include "sim/host/verbs/qp/queue_pair.hpp"
#include "sim/host/verbs/stack.hpp"
#include "sim/wire/sa.hpp"

namespace ibtwin::host::verbs {

void AttachedGroups::attach(QueuePair& qp, const Gid& group, Lid lid) {
  if (qp.service() != wire::Service::ud)
    refuse(std::errc::invalid_argument, "only a UD QP can be attached to a group");
  if (!wire::sa::is_multicast(group) || !is_multicast(lid)) {
    refuse(std::errc::invalid_argument,
           "a group's GID starts with 0xff, and its LID is from 0xc000 to 0xfffe");
  }
  const Key key{group.prefix, group.guid};
  if (groups_.size() == max_groups && !groups_.contains(key))
    refuse(std::errc::not_enough_memory, "the device's max_mcast_grp is {}", max_groups);
  std::vector<Attachment>& members = groups_[key];
  if (std::ranges::find(members, &qp, &Attachment::qp) != members.end()) return;
  if (members.size() == max_qps_a_group)
    refuse(std::errc::not_enough_memory, "the device's max_mcast_qp_attach is {}", max_qps_a_group);
  members.push_back({.qp = &qp, .lid = lid});
}

void AttachedGroups::detach(const QueuePair& qp, const Gid& group, Lid lid) {
  const auto found = groups_.find({group.prefix, group.guid});
  const auto is_it = [&](const Attachment& each) { return each.qp == &qp && each.lid == lid; };
  if (found == groups_.end() || std::erase_if(found->second, is_it) == 0)
    refuse(std::errc::invalid_argument, "the QP is not attached to a group of that GID and LID");
  if (found->second.empty()) groups_.erase(found);
}

void AttachedGroups::detach_everywhere(const QueuePair& qp) {
  for (auto& entry : groups_)
    std::erase_if(entry.second, [&](const Attachment& each) { return each.qp == &qp; });
  std::erase_if(groups_, [](const auto& entry) { return entry.second.empty(); });
}

bool AttachedGroups::has(const QueuePair& qp) const {
  return std::ranges::any_of(groups_, [&](const auto& entry) {
    return std::ranges::find(entry.second, &qp, &Attachment::qp) != entry.second.end();
  });
}

void AttachedGroups::deliver(fabric::PortId port, const fabric::Burst& burst) const {
  const fabric::Envelope& envelope = burst.envelope;
  // 10.5.2.1: anything else is dropped.
  if (!envelope.global || envelope.destination_qp != QpNumber{wire::qp_number_mask}) return;
  const Gid& group = envelope.global->destination;
  const auto found = groups_.find({group.prefix, group.guid});
  if (found == groups_.end()) return;
  for (const Attachment& member : found->second) {
    QueuePair& qp = *member.qp;
    if (qp.state() < QpState::rtr || qp.port() != port) continue;
    // A sender that has posted no receive for its own copy has done nothing wrong.
    const bool is_sender = qp.adapter().stack().requester_of(burst) == &qp;
    if (!is_sender || qp.responder().queue().size() > 0) qp.receive(port, burst);
  }
}

}  // namespace ibtwin::host::verbs
