// Arguments that name a class, a method, an attribute or a counter.
#pragma once

#include "sim/control/command.hpp"
#include "sim/wire/counters.hpp"
#include "sim/wire/names.hpp"

namespace ibtwin::control {

/// These three take numbers too.
wire::MgmtClass class_of(const Arguments& arguments);
wire::Method method_of(const Arguments& arguments);
wire::ClassAttribute attribute_of(const Arguments& arguments);

wire::Counter counter_of(const Arguments& arguments, std::string_view parameter = "counter");

}  // namespace ibtwin::control
