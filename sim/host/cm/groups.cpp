#include "sim/host/cm/groups.hpp"

#include "sim/host/cm/port.hpp"

namespace ibtwin::host::cm {

namespace member_record = wire::sa::member_record;

Groups::Member::Member(Groups& groups, const JoinRequest& request, SaClient::Handler handler)
    : groups_(groups), request_(request), handler_(std::move(handler)) {
  groups.members_.push_back(this);
  groups.next_step_.start_soon();
}

Groups::Member::~Member() {
  groups_.members_.remove(this);
  if (state_ == State::waiting || state_ == State::failed) return;
  groups_.to_leave_.push_back(request_);
  groups_.next_step_.start_soon();
}

Groups::Groups(Port& port, fabric::Clock& clock)
    : port_(port), next_step_(clock, [this] { proceed(); }), retry_(clock, [this] {
        must_join_broadcast_ = true;
        proceed();
      }) {}

Gid Groups::broadcast_gid() const {
  return {.prefix = 0xff12'401b'0000'0000 | std::uint64_t{raw(port_.p_key())} << 16U,
          .guid = Guid{0xffff'ffff}};
}

void Groups::start() {
  if (!std::exchange(is_started_, true)) reset();
}

void Groups::reset() {
  pending_.reset();
  broadcast_.reset();
  retry_.stop();
  backoff_ = std::chrono::seconds(1);
  must_join_broadcast_ = is_started_;
  for (Member* member : members_) {
    if (member->state_ == Member::State::asking) member->state_ = Member::State::waiting;
    if (member->state_ != Member::State::joined) continue;
    member->state_ = Member::State::failed;
    member->handler_({.error = std::errc::network_reset});
  }
  next_step_.start_soon();
}

void Groups::proceed() {
  while (!pending_) {
    const auto waiting = std::ranges::find(members_, Member::State::waiting, &Member::state_);
    if (must_join_broadcast_ && port_.is_active()) {
      join_broadcast_group();
    } else if (!to_leave_.empty()) {
      leave(to_leave_.front());
      to_leave_.pop_front();
    } else if (waiting != members_.end()) {
      join(**waiting);
    } else {
      return;
    }
  }
}

SaRequest Groups::request_about(const JoinRequest& membership, wire::Method method) const {
  using namespace member_record;
  constexpr std::uint32_t timeout_ms = 3000;
  SaRequest request{.method = method,
                    .layout = layout,
                    .record = broadcast_.value_or(wire::sa::Record{}),
                    .timeout_ms = timeout_ms};
  set_gid(request.record, group_gid, membership.group);
  set_gid(request.record, port_gid, port_.gid());
  request.record.set(p_key, port_.p_key());
  request.record.set(join_state, membership.join_state);
  request.select({group_gid.bit, port_gid.bit, join_state.bit});
  if (method == wire::Method::set) request.select({p_key.bit});
  return request;
}

void Groups::ask(const SaRequest& request, const SaClient::Handler& handler) {
  pending_ = port_.sa().ask(request, [this, handler](const SaAnswer& answer) {
    pending_.reset();
    handler(answer);
    proceed();
  });
  if (!pending_) handler({.error = std::errc::resource_unavailable_try_again});
}

void Groups::join_broadcast_group() {
  must_join_broadcast_ = false;
  ask(request_about({.group = broadcast_gid()}, wire::Method::set), [this](const SaAnswer& answer) {
    if (answer.error == ok) {
      broadcast_ = answer.record;
      return;
    }
    constexpr fabric::Time longest = std::chrono::seconds(16);
    retry_.start(std::exchange(backoff_, std::min(2 * backoff_, longest)));
  });
}

void Groups::join(Member& member) {
  using namespace member_record;
  if (!broadcast_) {
    member.state_ = Member::State::failed;
    return member.handler_({.error = std::errc::address_not_available});
  }
  SaRequest request = request_about(member.request_, wire::Method::set);
  request.select({q_key.bit, sl.bit, flow_label.bit, traffic_class.bit});
  if (const auto chosen = member.request_.q_key) {
    request.record.set(q_key, *chosen);
  } else {
    request.select({mtu.bit, mtu.value().bit, rate.bit, rate.value().bit, hop_limit.bit});
  }
  member.state_ = Member::State::asking;
  ask(request, [this](const SaAnswer& answer) {
    const auto found = std::ranges::find(members_, Member::State::asking, &Member::state_);
    if (found == members_.end()) return;
    Member& asker = **found;
    asker.state_ = answer.error == ok ? Member::State::joined : Member::State::failed;
    // The SA chooses the GID of a group that had none.
    if (answer.error == ok) asker.request_.group = get_gid(answer.record, group_gid);
    asker.handler_(answer);
  });
}

void Groups::leave(const JoinRequest& membership) {
  const bool is_needed = std::ranges::any_of(members_, [&](const Member* other) {
    return other->state_ == Member::State::joined && other->request_.group == membership.group &&
           other->request_.join_state == membership.join_state;
  });
  if (is_needed || membership.group == Gid{} || membership.group == broadcast_gid()) return;
  ask(request_about(membership, wire::sa::remove), [](const SaAnswer&) {});
}

}  // namespace ibtwin::host::cm
