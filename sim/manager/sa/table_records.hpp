// The records that show one block each of a port's or switch's tables.
#pragma once

#include "sim/manager/sa/query.hpp"

namespace ibtwin::manager {

Status find_linear_tables(Query& query);
Status find_multicast_tables(Query& query);
Status find_p_key_tables(Query& query);
Status find_sl_to_vl_tables(Query& query);
Status find_vl_arbitration_tables(Query& query);

}  // namespace ibtwin::manager
