// Arguments that name a class, a method, an attribute, a status or a counter.
#pragma once

#include "sim/arguments/arguments.hpp"
#include "sim/wire/counters.hpp"
#include "sim/wire/mad_filter.hpp"
#include "sim/wire/names.hpp"

namespace ibtwin {

/// These four take numbers too.
wire::MgmtClass class_of(const Arguments& arguments);
wire::Method method_of(const Arguments& arguments);
wire::ClassAttribute attribute_of(const Arguments& arguments);
wire::Status status_of(const Arguments& arguments);

inline constexpr Parameter class_option{
    "class", Use::option,
    "Only this class: subnet (with directed), directed, sa, performance or a number"};
inline constexpr Parameter attribute_option{
    "attribute", Use::option, "Only this attribute: a name such as PortInfo, or a number"};
inline constexpr Parameter method_option{"method", Use::option,
                                         "Only this method: a name such as Set, or a number"};

/// From those of the three options that are given, and back.
wire::MadFilter mad_filter_of(const Arguments& arguments);
Json arguments_for(const wire::MadFilter& filter);

wire::Counter counter_of(const Arguments& arguments, std::string_view parameter = "counter");

}  // namespace ibtwin
