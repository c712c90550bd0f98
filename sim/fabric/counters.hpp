// What has happened at a port since the fabric started.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "sim/wire/counters.hpp"

namespace ibtwin::fabric {

using wire::Counter;

/// Totals that never saturate or reset. Widths and resets belong to the performance agent.
class Counters {
 public:
  std::uint64_t operator[](Counter counter) const;
  [[gnu::noinline]] void add(Counter counter, std::uint64_t amount = 1);
  /// Those that are not 0.
  [[nodiscard]] std::vector<Counter> moved() const;

  // Nearly all packets are unicast SMPs without a GRH. Each moves eight counters by fixed amounts,
  // so only their number is kept.
  void count_sent_smp() { ++sent_smps_; }
  void count_received_smp() { ++received_smps_; }

 private:
  using Total = std::pair<Counter, std::uint64_t>;

  [[nodiscard]] std::uint64_t share_of_smps(Counter counter) const;

  // Most ports never move more than a few of the two hundred.
  std::vector<Total> totals_;
  std::uint64_t sent_smps_ = 0;
  std::uint64_t received_smps_ = 0;
};

}  // namespace ibtwin::fabric
