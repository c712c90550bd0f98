// GUIDInfoRecords, through which a port gets more GUIDs than its own.
#pragma once

#include "sim/manager/sa/groups.hpp"

namespace ibtwin::manager {

class AliasGuids {
 public:
  AliasGuids(Subnet& subnet, const Groups& groups) : subnet_(subnet), groups_(groups) {}

  Status serve(Query& query);

 private:
  Status change(Query& query);
  void write(fabric::PortId id, unsigned index, Guid guid);
  Guid next_free_guid();

  Subnet& subnet_;
  const Groups& groups_;
  std::uint32_t last_assigned_ = 0;
};

}  // namespace ibtwin::manager
