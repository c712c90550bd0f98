// What each trap says.
#pragma once

#include "sim/fabric/fabric.hpp"
#include "sim/wire/notice.hpp"

namespace ibtwin::firmware {

wire::SmpData notice_of(const fabric::Fabric& fabric, const fabric::Incident& incident);
wire::SmpData bad_m_key_notice(const fabric::Fabric& fabric, const fabric::Arrival& arrival);

}  // namespace ibtwin::firmware
