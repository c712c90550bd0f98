// Which of an adapter's QPs get the packets of which multicast groups.
#pragma once

#include <map>
#include <vector>

#include "sim/fabric/packets/burst.hpp"

namespace ibtwin::host::verbs {

class QueuePair;

/// Whether those packets come to the adapter at all is up to the SA and the switches.
class AttachedGroups {
 public:
  static constexpr std::uint32_t max_groups = 8192;
  static constexpr std::uint32_t max_qps_a_group = 240;

  // These two throw Refusal.
  void attach(QueuePair& qp, const Gid& group, Lid lid);
  void detach(const QueuePair& qp, const Gid& group, Lid lid);
  void detach_everywhere(const QueuePair& qp);
  [[nodiscard]] bool has(const QueuePair& qp) const;

  void deliver(fabric::PortId port, const fabric::Burst& burst) const;

 private:
  using Key = std::pair<std::uint64_t, Guid>;
  struct Attachment {
    QueuePair* qp = nullptr;
    /// Only the GID decides who gets a packet, but a detach must name this too.
    Lid lid = Lid::none;

    bool operator==(const Attachment&) const = default;
  };

  std::map<Key, std::vector<Attachment>> groups_;
};

}  // namespace ibtwin::host::verbs
