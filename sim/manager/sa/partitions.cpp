#include "sim/manager/sa/partitions.hpp"

#include <algorithm>

namespace ibtwin::manager {

bool is_member(const fabric::Port& port, PKey key) {
  const auto is_same = [&](PKey held) { return partition_of(held) == partition_of(key); };
  return partition_of(key) != 0 && std::ranges::any_of(port.tables().p_keys.written(), is_same);
}

std::optional<PKey> shared_key(const fabric::Port& one, const fabric::Port& other,
                               std::optional<PKey> only) {
  for (const PKey own : one.tables().p_keys.written()) {
    if (partition_of(own) == 0 || partition_of(own) != partition_of(only.value_or(own))) continue;
    for (const PKey theirs : other.tables().p_keys.written()) {
      const bool either_is_full = is_full_member(own) || is_full_member(theirs);
      if (partition_of(own) == partition_of(theirs) && either_is_full) return own;
    }
  }
  return std::nullopt;
}

}  // namespace ibtwin::manager
