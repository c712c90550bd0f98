// One port's multicast groups: IPoIB's broadcast group, and those that programs have joined.
#pragma once

#include <deque>
#include <list>

#include "sim/host/cm/sa_client.hpp"

namespace ibtwin::host::cm {

class Port;

struct JoinRequest {
  Gid group;
  unsigned join_state = wire::sa::member_record::full_member;
  /// Without one the group is IPoIB's kind, with the Q_Key, MTU and rate of the broadcast group.
  std::optional<std::uint32_t> q_key;
};

/// It talks to the SA about one thing at a time. So a join follows that of the broadcast group,
/// whose record it needs, and cannot overtake an earlier leave.
class Groups {
 public:
  /// The port stays in the group for as long as one of these exists.
  class Member {
   public:
    /// The handler gets the SA's answer. It gets EADDRNOTAVAIL if the port is not in the broadcast
    /// group, and later ENETRESET if the SA has forgotten the port. It must not destroy a member.
    Member(Groups& groups, const JoinRequest& request, SaClient::Handler handler);
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member();

   private:
    friend class Groups;
    enum class State : std::uint8_t { waiting, asking, joined, failed };

    Groups& groups_;
    JoinRequest request_;
    SaClient::Handler handler_;
    State state_ = State::waiting;
  };

  Groups(Port& port, fabric::Clock& clock);

  /// Does what IPoIB does when its interface comes up.
  void start();
  /// The port has gone down or has another LID, or an SM has asked it to register again.
  void reset();

  [[nodiscard]] Gid broadcast_gid() const;
  [[nodiscard]] const std::optional<wire::sa::Record>& broadcast() const { return broadcast_; }

 private:
  void proceed();
  [[nodiscard]] SaRequest request_about(const JoinRequest& membership, wire::Method method) const;
  void ask(const SaRequest& request, const SaClient::Handler& handler);
  void join_broadcast_group();
  void join(Member& member);
  void leave(const JoinRequest& membership);

  Port& port_;
  bool is_started_ = false;
  bool must_join_broadcast_ = false;
  std::optional<wire::sa::Record> broadcast_;
  fabric::Time backoff_{};
  std::list<Member*> members_;
  std::deque<JoinRequest> to_leave_;
  SaClient::Pending pending_;
  fabric::CallbackTimer next_step_;
  fabric::CallbackTimer retry_;
};

}  // namespace ibtwin::host::cm
