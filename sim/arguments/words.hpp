// Commands as `ibtwin ctl` spells them and prints their results.
#pragma once

#include "sim/arguments/arguments.hpp"

namespace ibtwin {

/// The first word is the command's name.
Json parse_words(const Signature& command, const std::vector<std::string>& words);
std::string as_words(const Signature& command, const Json& arguments);
std::string usage(const Signature& command);
/// PORT for one that goes by position, and --count for an option.
std::string spelling_of(const Parameter& parameter);

/// An object as lines of "key: value", and a list of objects as a table.
std::string show_plainly(const Json& result);

}  // namespace ibtwin
