// The performance management agent (IBA vol. 1, 16.1).
#pragma once

#include <map>
#include <tuple>

#include "ibtwin/firmware/counter_groups.hpp"
#include "ibtwin/firmware/request.hpp"

namespace ibtwin::firmware {

using PmaRequest = Request<wire::PmaData>;

class Pma {
 public:
  explicit Pma(fabric::Fabric& fabric) : fabric_(fabric) {}

  /// Takes a Get or Set, and leaves the response's attribute in its place.
  wire::Status process(fabric::Arrival& arrival);

 private:
  wire::Status dispatch(PmaRequest& request);
  wire::Status counters(PmaRequest& request, const CounterGroup& group);
  [[nodiscard]] std::uint64_t since_reset(fabric::PortId port, wire::Attribute attribute,
                                          fabric::Counter counter) const;

  fabric::Fabric& fabric_;
  /// A counter's total when it was last reset. Each attribute that shows it resets by itself.
  std::map<std::tuple<fabric::PortId, wire::Attribute, fabric::Counter>, std::uint64_t> baselines_;
};

}  // namespace ibtwin::firmware
