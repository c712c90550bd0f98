// Verbs as `ibtwin ctl` spells them and prints their results.
#pragma once

#include "ibtwin/server/verbs/verb.hpp"

namespace ibtwin::server {

/// The first word is the verb's name.
Json parse_words(const Verb& verb, const std::vector<std::string>& words);
std::string as_words(const Verb& verb, const Json& arguments);
std::string usage(const Verb& verb);

/// An object as lines of "key: value", and a list of objects as a table.
std::string show_plainly(const Json& result);

}  // namespace ibtwin::server
