// Values that several formats spell alike. All throw Error, without a place.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

/// A LID that a port can report: unicast, 0, or the 65535 of one that no SM has reached.
Lid port_lid(std::uint64_t value);
Lid expect_lid(Cursor& cursor);
Guid expect_guid(Cursor& cursor);

/// SW, CA or RT, in any letter case.
std::optional<NodeType> node_type_of_tag(std::string_view tag);
/// As ibnetdiscover makes it: "S-0002c90200400000".
std::string id_from_guid(NodeType type, Guid guid);

[[noreturn]] void fail_unknown_rate(std::string_view text);
/// From "4x" and either "EDR" or a lane's gigabits, such as "25" or "25.78125". Empty if the tool
/// itself did not know them, and wrote "??" or "undefined".
std::optional<Rate> rate_of(std::string_view width, std::string_view speed);

}  // namespace ibtwin::topology
