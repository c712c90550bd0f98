// The manager while it is a subnet's master. All of this is dropped when another SM takes over.
#pragma once

#include "sim/manager/mad_service.hpp"
#include "sim/manager/sa/administrator.hpp"
#include "sim/manager/sm/subnet.hpp"

namespace ibtwin::manager {

/// What becomes of the forwarding tables that the switches have.
enum class Tables : std::uint8_t { replace, keep, keep_if_sound };

class Master {
 public:
  Master(host::Kernel& kernel, fabric::PortId port);

  /// Gives the number of ports for which no LID was left.
  std::size_t configure(Discovered found, const Discovered& cabled, Tables tables);
  /// Does the same if only these links have gone up or down, in a time that depends on them and
  /// not on the subnet. If they need more than that, it changes nothing and gives false.
  bool update_links(std::span<const fabric::PortId> links);
  /// For a sweep that finds the same ports and links as the last.
  void refresh() { subnet_.index_guids(); }
  /// Answers the SMPs that have arrived.
  void drain() { smps_.drain(); }
  [[nodiscard]] const Discovered& found() const { return subnet_.found; }
  [[nodiscard]] const Subnet& subnet() const { return subnet_; }
  std::uint64_t take_work() { return subnet_.routing.take_work(); }

 private:
  struct LinkChanges;

  /// False if the link needs a whole sweep.
  bool classify(fabric::PortId link, LinkChanges& changes) const;
  void handle_smp(const host::Message& request);
  [[nodiscard]] bool tables_are_sound() const;

  Subnet subnet_;
  /// Fabric::settings_written() at the last sweep.
  std::uint64_t settings_seen_ = 0;
  MadService smps_;
  Administrator administrator_;
};

}  // namespace ibtwin::manager
