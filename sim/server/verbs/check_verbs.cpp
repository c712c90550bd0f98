#include "ibtwin/server/verbs/verb.hpp"

namespace ibtwin::server {

void add_check_verbs(Verbs& /*verbs*/) {}

}  // namespace ibtwin::server
