// What the verbs of a running fabric do. They give the exit status, or throw Error.
#pragma once

#include "ibtwin/cli/options.hpp"

namespace ibtwin::cli {

int perform(const Run& options);
int perform(const Serve& options);
int perform(const Exec& options);
int perform(const Ctl& options);

}  // namespace ibtwin::cli
