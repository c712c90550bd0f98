// The performance agent's sampling mechanism (IBA vol. 1, 16.1.3.2 and 16.1.3.4).
#pragma once

#include <map>

#include "sim/firmware/request.hpp"

namespace ibtwin::firmware {

/// A node has one mechanism, whose state lies in the settings of its first port.
class Samples {
 public:
  explicit Samples(fabric::Fabric& fabric) : fabric_(fabric) {}

  /// A Set starts a sample, unless one is under way.
  wire::Status control(PmaRequest& request);
  static wire::Status result(PmaRequest& request);

 private:
  /// Ends the wait before the sample, and then the sample.
  class Phase final : public fabric::Timer {
   public:
    Phase(fabric::Fabric& fabric, fabric::PortId home)
        : Timer(fabric.clock()), fabric_(fabric), home_(home) {}

   private:
    void on_expiry() override;

    fabric::Fabric& fabric_;
    fabric::PortId home_;
  };

  fabric::Fabric& fabric_;
  std::map<fabric::PortId, Phase> phases_;
};

}  // namespace ibtwin::firmware
