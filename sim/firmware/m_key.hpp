// M_Key protection (IBA vol. 1, 14.2.4).
#pragma once

#include <map>

#include "sim/firmware/traps.hpp"

namespace ibtwin::firmware {

enum class Access : std::uint8_t { full, without_m_key, refused };

class MKeyGuard {
 public:
  MKeyGuard(fabric::Fabric& fabric, Traps& traps) : fabric_(fabric), traps_(traps) {}

  /// A refusal is counted and reported, and starts the lease.
  Access check(const fabric::Arrival& arrival);

 private:
  /// If the SM stays silent for this long after a violation, anybody may read the key.
  class Lease final : public fabric::Timer {
   public:
    Lease(fabric::Fabric& fabric, fabric::PortId port)
        : Timer(fabric.clock()), fabric_(fabric), port_(port) {}

   private:
    void on_expiry() override { fabric_[port_].info.set(wire::port_info::m_key_protection, 0); }

    fabric::Fabric& fabric_;
    fabric::PortId port_;
  };

  fabric::Fabric& fabric_;
  Traps& traps_;
  std::map<fabric::PortId, Lease> leases_;
};

}  // namespace ibtwin::firmware
