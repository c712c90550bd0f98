// What each verb does. They give the exit status, or throw Error.
#pragma once

#include "ibtwin/cli/options.hpp"

namespace ibtwin::cli {

inline int perform(const Done& done) { return done.status; }
int perform(const Run& options);
int perform(const Serve& options);
int perform(const Exec& options);
int perform(const TopoInfo& options);
int perform(const TopoConvert& options);

}  // namespace ibtwin::cli
