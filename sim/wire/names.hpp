// The names of management classes, methods and attributes. Commands take them, and traces show
// them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/wire/mad.hpp"

namespace ibtwin::wire {

template <class Value>
struct Named {
  Value value{};
  std::string_view name;
};

/// An attribute's number means something only within its class.
struct ClassAttribute {
  /// Empty for the attributes that all classes have. `subnet` stands for directed routes too.
  std::optional<MgmtClass> mgmt_class;
  Attribute attribute{};

  bool operator==(const ClassAttribute&) const = default;
};

/// Where a value has several names, its own comes first.
std::span<const Named<MgmtClass>> class_names();
std::span<const Named<Method>> method_names();
std::span<const Named<ClassAttribute>> attribute_names();

/// The form in which names are compared: in lower case, and without '_', '-' and '.'.
std::string comparable(std::string_view name);

std::optional<MgmtClass> find_class(std::string_view name);
std::optional<Method> find_method(std::string_view name);
std::optional<ClassAttribute> find_attribute(std::string_view name);

/// A value without a name is given as a hexadecimal number.
std::string name_of(MgmtClass kind);
std::string name_of(Method method);
std::string name_of(MgmtClass kind, Attribute attribute);

}  // namespace ibtwin::wire
