// The subnet management agent (IBA vol. 1, 14.3).
#pragma once

#include "sim/firmware/m_key.hpp"
#include "sim/firmware/port_attributes.hpp"
#include "sim/firmware/request.hpp"

namespace ibtwin::firmware {

class Sma {
 public:
  Sma(fabric::Fabric& fabric, Traps& traps);

  /// Takes only what is_for_firmware has accepted.
  fabric::Firmware::Verdict process(fabric::Arrival& arrival);

 private:
  wire::Status dispatch(SmpRequest& request);

  fabric::Fabric& fabric_;
  Traps& traps_;
  MKeyGuard m_keys_;
  LinkCommands link_commands_;
};

}  // namespace ibtwin::firmware
