// Who may talk to whom, going by the ports' P_Key tables.
#pragma once

#include <optional>

#include "sim/fabric/port.hpp"

namespace ibtwin::manager {

/// As a full or a limited member.
bool is_member(const fabric::Port& port, PKey key);

/// The first port's key for a partition in which the two can talk: any, or just that of `only`.
std::optional<PKey> shared_key(const fabric::Port& one, const fabric::Port& other,
                               std::optional<PKey> only = std::nullopt);

}  // namespace ibtwin::manager
