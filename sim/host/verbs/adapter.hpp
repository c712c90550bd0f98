// One adapter or virtual function, as far as the verbs use it: what all the programs that have it
// open share.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "sim/fabric/fabric.hpp"
#include "sim/host/devices.hpp"
#include "sim/host/verbs/abi.hpp"
#include "sim/host/verbs/attached_groups.hpp"
#include "sim/host/verbs/limits.hpp"
#include "sim/host/verbs/memory_keys.hpp"
#include "sim/host/verbs/qp_table.hpp"
#include "sim/topology/hosts.hpp"

namespace ibtwin::host::verbs {

class Context;
class QueuePair;
class Stack;

class Adapter {
 public:
  /// Its keys start after the seed.
  Adapter(Stack& stack, HostId host, const topology::Device& device, QpTable& qps,
          std::uint32_t key_seed);

  [[nodiscard]] Stack& stack() const { return stack_; }
  [[nodiscard]] fabric::Fabric& fabric() const { return fabric_; }
  [[nodiscard]] HostId host() const { return host_; }
  [[nodiscard]] const topology::Device& device() const { return device_; }
  [[nodiscard]] const fabric::Node& node() const { return fabric_[device_.node]; }
  /// Throws Refusal if there is no such port.
  [[nodiscard]] fabric::PortId checked_port(unsigned number) const;
  [[nodiscard]] DevicePort place(PortNumber number) const;
  [[nodiscard]] bool is_ethernet(PortNumber number) const {
    return ports_[raw(number) - 1].is_ethernet;
  }
  /// A virtual function can be so while its adapter's link is up.
  [[nodiscard]] bool is_down(PortNumber number) const {
    return ports_[raw(number) - 1].state == wire::PortState::down;
  }
  [[nodiscard]] bool has_gid(PortNumber number, const Gid& gid) const;
  [[nodiscard]] QpTable& qp_table() const { return qps_; }
  MemoryKeys& keys() { return keys_; }

  [[nodiscard]] std::uint64_t limit(Limit limit) const;
  /// Throws Refusal if the argument of that name is beyond the limit.
  void check(Limit limit, std::string_view argument, std::uint64_t value) const;
  /// Counts another object. Throws Refusal if there are too many.
  Use charge(Limit limit);

  void add(Context& context) { contexts_.push_back(&context); }
  void remove(Context& context) { std::erase(contexts_, &context); }

  /// Null also for a QP of another function of the same adapter.
  [[nodiscard]] QueuePair* find(QpNumber number) const;
  /// In the order of their numbers.
  [[nodiscard]] std::vector<QueuePair*> qps() const;

  /// Raises an event for each way in which the port differs from when this was last called.
  void review_port(PortNumber number);
  void raise(Event event, PortNumber number);

  AttachedGroups groups;

 private:
  /// What programs get events about.
  struct PortView {
    bool is_ethernet = false;
    wire::PortState state = wire::PortState::down;
    Lid lid = Lid::none;
    unsigned lmc = 0;
    Lid sm_lid = Lid::none;
    unsigned sm_sl = 0;
    std::vector<PKey> p_keys;
    std::vector<Gid> gids;
  };

  [[nodiscard]] PortView view_of(PortNumber number) const;

  Stack& stack_;
  fabric::Fabric& fabric_;
  HostId host_;
  const topology::Device& device_;
  MemoryKeys keys_;
  std::array<std::uint32_t, raw(Limit::qp) + 1> counts_{};
  std::vector<Context*> contexts_;
  QpTable& qps_;
  std::vector<PortView> ports_;
};

}  // namespace ibtwin::host::verbs
