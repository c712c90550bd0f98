// Multicast groups and their members.
#pragma once

#include <map>
#include <set>

#include "sim/manager/routing/multicast_trees.hpp"
#include "sim/manager/sa/group_rules.hpp"
#include "sim/manager/sa/subscriptions.hpp"

namespace ibtwin::manager {

struct Group {
  struct Member {
    fabric::PortId port = fabric::PortId::none;
    unsigned join_state = 0;
    /// Another port made it a member.
    bool is_proxy = false;
  };

  /// Its MCMemberRecord, with no port in it.
  Record record;
  /// Any other group ends when its last full member leaves.
  bool is_permanent = false;
  std::map<Guid, Member> members;
  std::size_t full_members = 0;

  [[nodiscard]] bool has_full_member() const { return full_members > 0; }
};

class Groups {
 public:
  /// It starts with the default partition's broadcast group.
  Groups(const Subnet& subnet, Subscriptions& subscriptions);

  Status serve(Query& query);
  /// Ends the memberships of the ports in a sorted list, and fits the trees to the links.
  void after_sweep(std::span<const fabric::PortId> gone, TreeUpdate update);

  [[nodiscard]] const Group* find(const Gid& gid) const;
  [[nodiscard]] bool has_member(Guid guid) const;

 private:
  using Key = std::pair<std::uint64_t, Guid>;
  static Key key_of(const Gid& gid) { return {gid.prefix, gid.guid}; }

  void list(Query& query, const Group& group) const;
  Status join(Query& query, Guid guid);
  Status leave(Query& query, Guid guid);
  /// Fills in the record of a group that the request would make.
  Status make_record(const Query& query, const fabric::Port& creator, Record& record);
  [[nodiscard]] std::optional<Lid> free_lid(Lid wish) const;
  [[nodiscard]] Record record_of(const Group& group, Guid guid, const Group::Member& member) const;
  /// With a join state of 0, the port is no member any more.
  void set_join_state(Group& group, Guid guid, unsigned join_state);
  /// Sends Reports. It deletes a group that has no full member left.
  void after_member_change(Group& group, bool had_full_member);

  const Subnet& subnet_;
  Subscriptions& subscriptions_;
  MulticastTrees trees_;
  std::map<Key, Group> groups_;
  std::set<Lid> lids_;
  std::uint32_t assigned_gids_ = 0;
};

}  // namespace ibtwin::manager
