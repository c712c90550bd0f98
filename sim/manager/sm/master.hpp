// The manager while it is a subnet's master. All of this is dropped when another SM takes over.
#pragma once

#include "sim/manager/mad_service.hpp"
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
  std::size_t configure(Discovered found, Tables tables);
  /// For a sweep that finds the same ports and links as the last.
  void refresh() { subnet_.index_guids(); }
  /// Answers the SMPs that have arrived.
  void drain() { smps_.drain(); }
  [[nodiscard]] const Discovered& found() const { return subnet_.found; }

 private:
  void handle_smp(const host::Message& request);
  [[nodiscard]] bool tables_are_sound() const;

  Subnet subnet_;
  Routing routing_;
  MadService smps_;
  Administrator administrator_;
};

}  // namespace ibtwin::manager
