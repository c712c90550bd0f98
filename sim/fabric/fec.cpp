#include "sim/fabric/fec.hpp"

namespace ibtwin::fabric {

std::optional<wire::FecMode> negotiate(const Fec& one, const Fec& other, Speed speed) {
  using wire::FecMode;
  if (speed < Speed::fdr) return FecMode::none;
  // XDR has no fields of its own, and goes by NDR's.
  const unsigned index = raw(std::min(speed, Speed::ndr)) - raw(Speed::fdr);
  const unsigned common = one.enabled[index] & other.enabled[index];
  if (common == 0) return std::nullopt;
  for (const FecMode preferred : {FecMode::reed_solomon_544, FecMode::reed_solomon}) {
    if ((common >> raw(preferred) & 1U) != 0) return preferred;
  }
  return static_cast<FecMode>(std::countr_zero(common));
}

}  // namespace ibtwin::fabric
