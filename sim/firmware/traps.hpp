// Sending traps to the subnet manager until it represses them (IBA vol. 1, 13.4.9).
#pragma once

#include <map>
#include <utility>

#include "sim/fabric/fabric.hpp"
#include "sim/wire/notice.hpp"

namespace ibtwin::firmware {

/// A port keeps one unrepressed trap of each number, and sends none before it has an SM.
class Traps {
 public:
  explicit Traps(fabric::Fabric& fabric) : fabric_(fabric) {}

  void report(const fabric::Incident& incident);
  void report_bad_m_key(const fabric::Arrival& arrival);
  void repress(fabric::PortId port, std::uint64_t tid);

 private:
  class Pending final : public fabric::Timer {
   public:
    Pending(fabric::Fabric& fabric, fabric::PortId port)
        : Timer(fabric.clock()), fabric_(fabric), port_(port) {}

    wire::Mad trap;

   private:
    void on_expiry() override;

    fabric::Fabric& fabric_;
    fabric::PortId port_;
  };

  void raise(fabric::PortId end_port, const wire::SmpData& notice);

  fabric::Fabric& fabric_;
  std::map<std::pair<fabric::PortId, wire::TrapNumber>, Pending> pending_;
  std::uint32_t last_tid_ = 0;
};

}  // namespace ibtwin::firmware
