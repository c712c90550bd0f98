// What a finished route check tells its caller.
#pragma once

#include "ibtwin/server/verbs/check_job.hpp"
#include "ibtwin/server/verbs/verb.hpp"

namespace ibtwin::server {

/// Counts are whole. Each list has at most `limit` entries, the worst first.
Json describe_check(Control& control, const CheckJob& job, std::size_t limit);
std::string show_check(const Json& result);

}  // namespace ibtwin::server
