// The firmware of all nodes: decides which agent, if any, takes a MAD.
#pragma once

#include "sim/fabric/fabric.hpp"
#include "sim/firmware/pma.hpp"
#include "sim/firmware/sma.hpp"
#include "sim/firmware/traps.hpp"

namespace ibtwin::firmware {

/// Whether an agent of the firmware takes it. The node's host gets all else.
bool is_for_firmware(const fabric::Packet& packet);

class Agents final : public fabric::Firmware {
 public:
  /// Attaches itself to the fabric.
  explicit Agents(fabric::Fabric& fabric);

  Verdict process(fabric::Arrival& arrival) override;
  void report(const fabric::Incident& incident) override { traps_.report(incident); }

 private:
  fabric::Fabric& fabric_;
  Traps traps_;
  Sma sma_;
  Pma pma_;
};

}  // namespace ibtwin::firmware
