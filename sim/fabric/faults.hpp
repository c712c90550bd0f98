// What has been made to go wrong, and what it does to the packets that meet it.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <variant>
#include <vector>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/packets/burst.hpp"
#include "sim/topology/topology.hpp"
#include "sim/wire/mad_filter.hpp"

namespace ibtwin::fabric {

class Fabric;

/// Where on its way a packet is: about to leave its sender, or just across a link.
enum class Leg : std::uint8_t { start, link };

enum class Traffic : std::uint8_t { mads, data, all };

struct MadFault {
  /// The last two act where the MAD is delivered; the others on its way.
  enum class Action : std::uint8_t { drop, delay, duplicate, reorder, silence, respond };

  Action action = Action::drop;
  /// Either end of a cable. Without this and `node`, it meets each MAD once, as that is sent.
  PortId link = PortId::none;
  /// Meets the MADs that come into the node, also those that a switch would pass on.
  std::optional<NodeId> node;
  /// A burst of data counts as one packet. The last two actions and the filter are for MADs only.
  Traffic meets = Traffic::mads;
  wire::MadFilter filter;
  double probability = 1;
  std::uint64_t max_hits = UINT64_MAX;
  /// A reordered MAD waits for the next one, but no longer than this.
  Time delay{};
  wire::Status status = wire::Status::ok;

  bool operator==(const MadFault&) const = default;
};

class Faults {
 public:
  explicit Faults(Fabric& fabric) : fabric_(fabric) {}

  /// They act in the order of their ids, which must rise. The seed decides the fault's chances.
  void add(unsigned id, const MadFault& fault, std::uint64_t seed = 0);
  /// MADs that it is holding back still arrive.
  void remove(unsigned id);
  /// Empty if there is no such fault.
  [[nodiscard]] std::optional<std::uint64_t> hits(unsigned id) const;

  /// False if the packet is lost, or will go on later.
  bool lets_pass(Leg leg, PortId at, const Packet& packet) {
    return mad_faults_.empty() || meet(leg, at, packet);
  }
  bool lets_pass(Leg leg, PortId at, const Burst& burst) {
    return mad_faults_.empty() || meet(leg, at, burst);
  }
  /// The fault that takes the MAD in place of the node's agents, or null.
  const MadFault* at_agents(const Arrival& arrival) {
    return mad_faults_.empty() ? nullptr : meet_at_agents(arrival);
  }

  /// Whether a MAD with this transaction id is being held back, and will go on later.
  [[nodiscard]] bool holds(std::uint64_t tid) const { return held_tids_.contains(tid); }
  /// For MADs that wait elsewhere.
  void note_held(std::uint64_t tid) { held_tids_.insert(tid); }
  void note_let_go(std::uint64_t tid) { held_tids_.erase(held_tids_.find(tid)); }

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
    Held(Faults& owner, Leg where, PortId port, const Burst& held);
    void on_expiry() override;

    Faults& faults;
    std::list<Held>::iterator place;
    Leg leg;
    PortId at;
    /// A burst does not own its payload.
    std::vector<std::uint8_t> payload;
    std::variant<Packet, Burst> packet;
    unsigned fault_id = 0;
  };

  struct Active {
    unsigned id = 0;
    MadFault fault;
    std::uint64_t seed = 0;
    std::uint64_t hits = 0;
    /// How often it has decided about each MAD, by a hash of the MAD and its place.
    std::unordered_map<std::uint64_t, std::uint64_t> draws;
    /// The MAD that waits to be overtaken.
    Held* waiting = nullptr;
  };
  using List = std::vector<Active*>;

  /// Where faults wait for MADs, so that a MAD looks only at those on its way.
  enum class Site : std::uint8_t { any_sender, link, node, any_agents, agents };
  static std::uint64_t key_of(Site site, std::uint32_t number = 0);
  static std::uint64_t key_of(const MadFault& fault);
  /// The faults at these sites, by id. Good until the next call.
  const List& waiting_at(std::initializer_list<std::uint64_t> keys);

  [[gnu::noinline]] bool meet(Leg leg, PortId at, const Packet& packet);
  [[gnu::noinline]] bool meet(Leg leg, PortId at, const Burst& burst);
  template <class Carried>
  bool meet_on_way(Leg leg, PortId at, const Carried& packet);
  [[gnu::noinline]] const MadFault* meet_at_agents(const Arrival& arrival);
  template <class Carried>
  static bool strikes(Active& active, PortId at, const Carried& packet);
  template <class Carried>
  Held* hold(Leg leg, PortId at, const Carried& packet, Time delay);

  Fabric& fabric_;
  std::map<unsigned, Active> mad_faults_;
  std::unordered_map<std::uint64_t, List> by_site_;
  List met_;
  std::list<Held> held_;
  std::size_t held_bytes_ = 0;
  std::multiset<std::uint64_t> held_tids_;
  std::set<NodeId> off_;
  std::map<PortId, Rate> rate_limits_;
};

}  // namespace ibtwin::fabric
