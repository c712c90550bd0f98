// Findings about verbs, with the names of the ports that they speak of.
#pragma once

#include <string>

#include "sim/host/verbs/finding.hpp"
#include "sim/inspect/names.hpp"

namespace ibtwin::inspect {

/// Such as "bad-access".
std::string_view name_of(const host::verbs::Finding& finding);
std::string explain(const host::verbs::Finding& finding, const Names& names);

}  // namespace ibtwin::inspect
