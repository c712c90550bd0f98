// The performance management agent (IBA vol. 1, 16.1).
#pragma once

#include "sim/firmware/samples.hpp"

namespace ibtwin::firmware {

class Pma {
 public:
  explicit Pma(fabric::Fabric& fabric) : fabric_(fabric), samples_(fabric) {}

  /// Takes a Get or Set, and leaves the response's attribute in its place.
  wire::Status process(fabric::Arrival& arrival);

 private:
  wire::Status dispatch(PmaRequest& request);

  fabric::Fabric& fabric_;
  Samples samples_;
};

}  // namespace ibtwin::firmware
