// One term as a subnet's master. All that it has learnt ends with it.
#pragma once

#include "sim/manager/mailbox.hpp"
#include "sim/manager/routing/routing.hpp"
#include "sim/manager/sa/administrator.hpp"
#include "sim/manager/sm/subnet.hpp"

namespace ibtwin::manager {

/// What becomes of the forwarding tables that the switches have.
enum class Tables : std::uint8_t { replace, keep, keep_if_sound };

class Master {
 public:
  Master(host::Kernel& kernel, fabric::PortId port);

  /// Gives the number of ports for which no LID was left.
  std::size_t configure(Reach reach, Tables tables);
  /// For a sweep that finds the same ports and links as the last.
  void refresh() { subnet_.index_guids(); }
  /// Answers the SMPs that have arrived.
  void drain() { mailbox_.drain(); }
  [[nodiscard]] const Reach& reach() const { return subnet_.reach; }

 private:
  void handle_smp(const host::Message& request);
  [[nodiscard]] bool tables_are_sound() const;

  Subnet subnet_;
  Routing routing_;
  Mailbox mailbox_;
  Administrator administrator_;
};

}  // namespace ibtwin::manager
