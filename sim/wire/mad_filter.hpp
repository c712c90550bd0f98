// Choosing MADs by their header, as faults and traces do.
#pragma once

#include <optional>

#include "sim/wire/mad.hpp"

namespace ibtwin::wire {

/// A MAD must fit all that is given.
struct MadFilter {
  /// `subnet` stands for directed routes too.
  std::optional<MgmtClass> mgmt_class;
  std::optional<Attribute> attribute;
  std::optional<Method> method;

  [[nodiscard]] bool passes(const Mad& one) const {
    const auto fits = [&](const auto& wanted, auto field) {
      return !wanted || *wanted == one.get(field);
    };
    const bool is_any_smp = mgmt_class == MgmtClass::subnet && is_directed(one);
    return (is_any_smp || fits(mgmt_class, mad::mgmt_class)) && fits(attribute, mad::attribute) &&
           fits(method, mad::method);
  }

  bool operator==(const MadFilter&) const = default;
};

}  // namespace ibtwin::wire
