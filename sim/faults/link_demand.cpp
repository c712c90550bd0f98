#include "sim/faults/link_demand.hpp"

#include <algorithm>
#include <chrono>

namespace ibtwin::faults {

double LinkDemand::capacity(fabric::PortId exit) const {
  return bytes_per_second(fabric_[exit].rate());
}

void LinkDemand::ask(unsigned id, std::vector<fabric::PortId> exits, double bytes_per_second) {
  withdraw(id);
  const double offered =
      exits.empty() ? bytes_per_second : std::min(bytes_per_second, capacity(exits[0]));
  for (const fabric::PortId exit : exits) {
    totals_[exit].offered += offered;
    ++totals_[exit].streams;
  }
  streams_[id] = {.exits = std::move(exits), .wanted = bytes_per_second, .offered = offered};
}

void LinkDemand::withdraw(unsigned id) {
  const auto stream = streams_.extract(id);
  if (stream.empty()) return;
  for (const fabric::PortId exit : stream.mapped().exits) {
    totals_[exit].offered -= stream.mapped().offered;
    if (--totals_[exit].streams == 0) totals_.erase(exit);
  }
}

double LinkDemand::serve(unsigned id, fabric::Time span) {
  const Stream& stream = streams_.at(id);
  if (stream.offered == 0) return 0;
  double carried = stream.offered;
  std::size_t waiting_ports = carried < stream.wanted ? 1 : 0;
  for (std::size_t index = 0; index < stream.exits.size(); ++index) {
    const fabric::PortId exit = stream.exits[index];
    const double share = stream.offered / totals_.at(exit).offered;
    if (totals_.at(exit).offered <= capacity(exit)) continue;
    carried = std::min(carried, share * capacity(exit));
    waiting_ports = index + 1;
  }

  // A port waits for the part of the time that its streams are held back.
  const double ticks = std::chrono::duration<double>(span) / wire::pma::tick;
  for (std::size_t index = 0; index < waiting_ports; ++index) {
    const fabric::PortId exit = stream.exits[index];
    const double share = stream.offered / totals_.at(exit).offered;
    const auto waited = static_cast<std::uint64_t>(ticks * share * (1 - carried / stream.wanted));
    fabric_[exit].counters.add(fabric::Counter::xmit_wait, waited);
    fabric_[exit].counters.add(fabric::Counter::vl_xmit_wait, waited);
  }
  return carried;
}

}  // namespace ibtwin::faults
