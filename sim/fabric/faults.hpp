// What has been made to go wrong, and what it does to the packets that meet it.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <random>
#include <set>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/packet.hpp"
#include "sim/topology/topology.hpp"

namespace ibtwin::fabric {

class Fabric;

/// Where on its way a packet is: about to leave its sender, or just across a link.
enum class Leg : std::uint8_t { start, link };

struct MadFault {
  /// The last two act where the MAD is delivered; the others on its way.
  enum class Action : std::uint8_t { drop, delay, duplicate, reorder, silence, respond };

  Action action = Action::drop;
  /// Either end of a cable. Without this and `node`, it meets each MAD once, as that is sent.
  PortId link = PortId::none;
  /// Meets the MADs that come into the node, also those that a switch would pass on.
  std::optional<NodeId> node;
  std::optional<wire::MgmtClass> mgmt_class;
  std::optional<wire::Attribute> attribute;
  std::optional<wire::Method> method;
  double probability = 1;
  std::uint64_t max_hits = UINT64_MAX;
  /// A reordered MAD waits for the next one, but no longer than this.
  Time delay{};
  wire::Status status = wire::Status::ok;
  std::uint64_t hits = 0;
};

class Faults {
 public:
  explicit Faults(Fabric& fabric) : fabric_(fabric) {}

  void seed(std::uint64_t value) { dice_.seed(value); }

  /// They act in the order of their ids.
  void add(unsigned id, const MadFault& fault) { mad_faults_[id] = {.fault = fault}; }
  /// MADs that it is holding back still arrive.
  void remove(unsigned id) { mad_faults_.erase(id); }
  [[nodiscard]] const MadFault* find(unsigned id) const;

  /// False if the packet is lost, or will go on later.
  bool lets_pass(Leg leg, PortId at, const Packet& packet) {
    return mad_faults_.empty() || meet(leg, at, packet);
  }
  /// The fault that takes the MAD in place of the node's agents, or null.
  const MadFault* at_agents(const Arrival& arrival);

  /// Whether a MAD with this transaction id is being held back, and will go on later.
  [[nodiscard]] bool holds(std::uint64_t tid) const { return held_tids_.contains(tid); }

  /// Nodes without power. Their hosts do not see them.
  std::set<NodeId>& off() { return off_; }
  [[nodiscard]] bool is_off(NodeId node) const { return off_.contains(node); }

  /// The best that a bad cable carries, by either of its ends.
  std::map<PortId, Rate>& rate_limits() { return rate_limits_; }
  /// What the cable at `end` leaves of the rate that its ports agree on.
  [[nodiscard]] Rate limit(PortId end, Rate rate) const;

 private:
  struct Held final : Timer {
    Held(Faults& owner, Leg where, PortId port, const Packet& held);
    void on_expiry() override;

    Faults& faults;
    std::list<Held>::iterator place;
    Leg leg;
    PortId at;
    Packet packet;
  };

  struct Active {
    MadFault fault;
    /// The MAD that waits to be overtaken.
    Held* waiting = nullptr;
  };

  [[gnu::noinline]] bool meet(Leg leg, PortId at, const Packet& packet);
  [[nodiscard]] bool is_placed_at(const MadFault& fault, Leg leg, PortId at) const;
  bool strikes(MadFault& fault, const wire::Mad& mad);
  Held* hold(Leg leg, PortId at, const Packet& packet, Time delay);

  Fabric& fabric_;
  std::mt19937_64 dice_{0};
  std::map<unsigned, Active> mad_faults_;
  std::list<Held> held_;
  std::multiset<std::uint64_t> held_tids_;
  std::set<NodeId> off_;
  std::map<PortId, Rate> rate_limits_;
};

}  // namespace ibtwin::fabric
