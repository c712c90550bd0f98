// The QPs of one adapter, by their numbers.
#pragma once

#include <unordered_map>
#include <vector>

#include "sim/wire/ids.hpp"

namespace ibtwin::host::verbs {

class QueuePair;

/// An adapter shares it with its virtual functions, since a packet names only a LID and a number.
class QpTable {
 public:
  /// Numbers start after the seed.
  explicit QpTable(std::uint32_t seed) : last_(seed) {}

  QpNumber add(QueuePair& qp);
  void remove(QpNumber number) { qps_.erase(number); }
  [[nodiscard]] QueuePair* find(QpNumber number) const;
  /// In the order of their numbers.
  [[nodiscard]] std::vector<QueuePair*> all() const;

 private:
  std::unordered_map<QpNumber, QueuePair*> qps_;
  std::uint32_t last_;
};

}  // namespace ibtwin::host::verbs
