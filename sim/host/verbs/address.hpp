// Where a QP sends: libibverbs' struct ibv_ah_attr.
#pragma once

#include <optional>

#include "sim/host/verbs/objects.hpp"
#include "sim/wire/ids.hpp"

namespace ibtwin::host::verbs {

struct AddressVector {
  struct Global {
    Gid destination;
    std::uint32_t flow_label = 0;
    std::uint8_t source_index = 0;
    std::uint8_t hop_limit = 0;
    std::uint8_t traffic_class = 0;
  };

  PortNumber port{};
  Lid destination = Lid::none;
  std::uint8_t sl = 0;
  std::uint8_t path_bits = 0;
  /// Only kept for queries, since timing is not modelled.
  std::uint8_t static_rate = 0;
  std::optional<Global> global;
};

struct AddressHandle {
  Use charge;
  Use domain_use;
  const ProtectionDomain* domain = nullptr;
  AddressVector vector;
};

}  // namespace ibtwin::host::verbs
