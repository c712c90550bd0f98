// The names by which verbs take classes, methods and attributes. Numbers work too.
#pragma once

#include "ibtwin/server/verbs/verb.hpp"

namespace ibtwin::server {

wire::MgmtClass class_of(const Arguments& arguments);
wire::Method method_of(const Arguments& arguments);
/// An attribute's number means something only in its class, so a name also gives that.
struct NamedAttribute {
  wire::Attribute attribute{};
  /// `subnet` stands for directed routes too.
  std::optional<wire::MgmtClass> mgmt_class;
};
NamedAttribute attribute_of(const Arguments& arguments);

}  // namespace ibtwin::server
