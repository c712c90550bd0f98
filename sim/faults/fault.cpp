#include "sim/faults/fault.hpp"

#include <algorithm>

namespace ibtwin::faults {

const Kinds& all_kinds() {
  static const Kinds kinds = [] {
    Kinds all;
    for (const auto group : {cable_faults, node_faults, mad_faults, firmware_faults, counter_faults,
                             host_faults, sysfs_faults})
      std::ranges::move(group(), std::back_inserter(all));
    return all;
  }();
  return kinds;
}

const Kind& kind_of(std::string_view command) {
  const auto found = std::ranges::find(all_kinds(), command, &Kind::command);
  if (found == all_kinds().end()) throw Error("it is no fault that a snapshot can hold");
  return *found;
}

Saved save(const Fault& fault, const Names& names) {
  return std::visit([&](const auto& each) { return each.save(names); }, fault);
}

Fault load(const Saved& saved, const Names& names) {
  const Kind& kind = kind_of(saved.command);
  return kind.load(Arguments({kind.command, kind.parameters}, saved.arguments), names);
}

}  // namespace ibtwin::faults
