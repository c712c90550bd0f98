#include "ibtwin/topology/device_model.hpp"

namespace ibtwin::topology {

const DeviceModel& model_of(const Node& node) {
  static constexpr DeviceModel generic_adapter{};
  static constexpr DeviceModel generic_switch{.driver = "switch", .p_keys = 8, .guids = 1};
  return node.is_switch() ? generic_switch : generic_adapter;
}

}  // namespace ibtwin::topology
