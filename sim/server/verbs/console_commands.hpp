// ibsim's console commands, translated onto verbs.
#pragma once

#include "ibtwin/server/verbs/console.hpp"
#include "ibtwin/server/verbs/verb.hpp"

namespace ibtwin::server {

/// What the last verb gave, and how `ctl` prints it.
// NOLINTNEXTLINE(bugprone-exception-escape): making a null Json throws nothing.
struct Answer {
  Json result;
  std::string text;
};

/// Where a name is both ours and ibsim's, the arguments decide.
bool is_console_command(Control& control, const Words& words);
Answer run_console_command(Control& control, const Words& words);

/// The verbs that only those commands needed.
void add_console_verbs(Verbs& verbs);

}  // namespace ibtwin::server
