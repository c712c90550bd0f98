#include "sim/host/verbs/qp_table.hpp"

#include <algorithm>

#include "sim/host/verbs/qp/queue_pair.hpp"

namespace ibtwin::host::verbs {

// A number is not used again for a long time, so a stale packet finds nobody.
QpNumber QpTable::add(QueuePair& qp) {
  constexpr std::uint32_t highest = wire::qp_number_mask - 1;
  do {
    last_ = last_ < highest ? last_ + 1 : raw(QpNumber::gsi) + 1;
  } while (!qps_.emplace(QpNumber{last_}, &qp).second);
  return QpNumber{last_};
}

QueuePair* QpTable::find(QpNumber number) const {
  const auto found = qps_.find(number);
  return found == qps_.end() ? nullptr : found->second;
}

std::vector<QueuePair*> QpTable::all() const {
  std::vector<QueuePair*> all;
  for (const auto& [number, qp] : qps_) all.push_back(qp);
  std::ranges::sort(all, {}, &QueuePair::number);
  return all;
}

}  // namespace ibtwin::host::verbs
