// Arguments that name a field of an attribute and give it a value.
#pragma once

#include <string>
#include <vector>

#include "sim/arguments/arguments.hpp"
#include "sim/fabric/fabric.hpp"
#include "sim/firmware/overrides/rules.hpp"

namespace ibtwin::faults {

struct KnownField {
  std::string name;
  wire::DataField place;
};

/// Those of the MAD's attribute, with the counters that it has on that node.
std::vector<KnownField> known_fields(const wire::Mad& mad, const fabric::Node& node);

inline constexpr Parameter field_parameter{
    "field", Use::required,
    "Its name in smpquery or perfquery, or BIT:WIDTH from the start of the attribute"};
inline constexpr Parameter value_parameter{"value", Use::required,
                                           "A number as on the wire; a text for over 64 bits"};

/// From those two arguments, for a MAD with the class and attribute of this one. Throws Error.
firmware::FieldValue field_value_of(const Arguments& arguments, const wire::Mad& mad,
                                    const fabric::Node& node);
Json field_arguments(const firmware::FieldValue& value);

}  // namespace ibtwin::faults
