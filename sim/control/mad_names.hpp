// The names by which commands take classes, methods and attributes. Numbers work too.
#pragma once

#include "sim/control/command.hpp"

namespace ibtwin::control {

wire::MgmtClass class_of(const Arguments& arguments);
wire::Method method_of(const Arguments& arguments);
/// An attribute's number means something only in its class, so a name also gives that.
struct NamedAttribute {
  wire::Attribute attribute{};
  /// `subnet` stands for directed routes too.
  std::optional<wire::MgmtClass> mgmt_class;
};
NamedAttribute attribute_of(const Arguments& arguments);

}  // namespace ibtwin::control
