// How much the streams of `traffic` ask of each link, so that together they stay within its rate.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::faults {

class LinkDemand {
 public:
  explicit LinkDemand(fabric::Fabric& fabric) : fabric_(fabric) {}

  /// Replaces what that fault asked for before. `exits` are the ports that its stream leaves by.
  void ask(unsigned id, std::vector<fabric::PortId> exits, double bytes_per_second);
  void withdraw(unsigned id);

  /// The bytes per second that the stream gets. Streams share a full link in proportion to what
  /// they offer it. Counts the wait during `span` at each port up to the link that holds it back.
  double serve(unsigned id, fabric::Time span);

 private:
  struct Stream {
    std::vector<fabric::PortId> exits;
    double wanted = 0;
    /// No more than its first link takes.
    double offered = 0;
  };
  struct Total {
    double offered = 0;
    unsigned streams = 0;
  };

  [[nodiscard]] double capacity(fabric::PortId exit) const;

  fabric::Fabric& fabric_;
  std::map<unsigned, Stream> streams_;
  std::unordered_map<fabric::PortId, Total> totals_;
};

}  // namespace ibtwin::faults
