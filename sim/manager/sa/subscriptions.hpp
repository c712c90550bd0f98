// Who wants to hear of which events, and the Reports that tell them (IBA vol. 1, 13.4.11).
#pragma once

#include <functional>
#include <vector>

#include "sim/manager/sa/query.hpp"

namespace ibtwin::manager {

class Subscriptions {
 public:
  using Send = std::function<void(const host::Header&, const wire::Mad&)>;

  Subscriptions(const Subnet& subnet, Send send) : subnet_(subnet), send_(std::move(send)) {}

  /// Takes a Set of InformInfo.
  Status change(Query& query);
  Status list(Query& query) const;

  void announce_port(sa::report::Event event, fabric::PortId port);
  void announce_group(sa::report::Event event, const Gid& group, PKey partition);
  void forward_trap(fabric::PortId issuer, const wire::SmpData& notice);

 private:
  struct Subscription {
    fabric::PortId port = fabric::PortId::none;
    host::Header address{};
    Record inform_info;
  };
  /// Whether a subscriber's partitions let it hear of the event.
  using Filter = std::function<bool(const fabric::Port&)>;

  [[nodiscard]] Record own_notice(sa::report::Event event, const Gid& subject) const;
  void report(const Record& notice, const Filter& may_receive);

  const Subnet& subnet_;
  Send send_;
  std::vector<Subscription> subscriptions_;
  std::uint32_t last_tid_ = 0;
};

}  // namespace ibtwin::manager
