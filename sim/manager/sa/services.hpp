// ServiceRecords, which last until they are deleted or their lease ends.
#pragma once

#include <map>
#include <tuple>

#include "sim/manager/sa/query.hpp"

namespace ibtwin::manager {

class Services {
 public:
  explicit Services(const fabric::Clock& clock) : clock_(clock) {}

  Status serve(Query& query);

 private:
  /// ServiceID, GID and P_Key.
  using Key = std::tuple<std::uint64_t, std::uint64_t, Guid, PKey>;
  struct Service {
    Record record;
    fabric::Time expiry{};
  };

  Status change(Query& query);

  const fabric::Clock& clock_;
  std::map<Key, Service> services_;
  /// No lease ends before this. Expiry sends no Report, so it is checked on use, without a timer.
  fabric::Time next_expiry_ = fabric::Time::max();
};

}  // namespace ibtwin::manager
