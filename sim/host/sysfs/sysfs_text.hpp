// How sysfs spells values.
#pragma once

#include <string>

#include "sim/topology/device_model.hpp"

namespace ibtwin::host {

std::string node_type_text(NodeType type);
std::string hca_type_text(std::uint16_t device_id);
std::string guid_text(Guid guid);
std::string gid_text(const Gid& gid);
std::string state_text(wire::PortState state);
std::string state_text(wire::PhysicalState state);
std::string rate_text(Rate rate);
std::string firmware_text(const topology::DeviceModel& model);

}  // namespace ibtwin::host
