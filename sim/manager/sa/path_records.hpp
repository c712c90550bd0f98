// PathRecords, found by following the forwarding tables.
#pragma once

#include "sim/manager/sa/groups.hpp"

namespace ibtwin::manager {

Status find_paths(Query& query, const Groups& groups);

/// Answers a MultiPathRecord with the paths from each of its sources to each destination.
Status find_multi_paths(Query& query);

}  // namespace ibtwin::manager
