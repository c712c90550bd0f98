// States, events and limits.
#include "sim/fabric/links.hpp"
#include "sim/host/verbs/stack.hpp"
#include "tests/unit/host/verbs_bench.hpp"

namespace ibtwin::test {
namespace {

TEST_F(Verbs, RefusedChangeOfStateSaysWhyAndChangesNothing) {
  constexpr std::errc invalid = std::errc::invalid_argument;
  EXPECT_EQ(a->move_to(QpState::rts, 0, of_a), invalid);
  EXPECT_EQ(a->move_to(QpState::init, 0x79, of_a), invalid);
  EXPECT_EQ(a->move_to(QpState::init, 0x39, of_a), host::ok);
  EXPECT_EQ(a->move_to(QpState::rtr, 0x121181, of_a), invalid);
  of_a.max_dest_rd_atomic = 17;
  EXPECT_EQ(a->move_to(QpState::rtr, 0x129181, of_a), invalid);
  EXPECT_EQ(a->state(), QpState::init);
  EXPECT_EQ(findings(),
            "test on a [verb-refused]: ibv_modify_qp gave EINVAL: a QP cannot go from RESET to "
            "RTS. The way up is RESET, INIT, RTR, RTS.\n"
            "test on a [verb-refused]: ibv_modify_qp gave EINVAL: from RESET to INIT, the mask for "
            "RC must not have IBV_QP_QKEY.\n"
            "test on a [verb-refused]: ibv_modify_qp gave EINVAL: from INIT to RTR, the mask for "
            "RC lacks IBV_QP_MIN_RNR_TIMER.\n"
            "test on a [verb-refused]: ibv_modify_qp gave EINVAL: max_dest_rd_atomic is 17, and "
            "the device's max_qp_rd_atom is 16.\n");
}

TEST_F(Verbs, SendThatIsPostedTooEarlyIsNeverSent) {
  EXPECT_EQ(a->post(request(1, Opcode::send)), std::errc::invalid_argument);
  EXPECT_FALSE(a->client.doorbells[0]);
  connect();
  EXPECT_TRUE(a->client.doorbells[0]);
  write(2);
  EXPECT_THAT(completed(*a), ElementsAre(Done{2, Status::success}));
}

TEST_F(Verbs, ErrorStateFlushesAlsoWhatIsPostedLater) {
  connect();
  a->post_receive(1, {});
  EXPECT_EQ(a->move_to(QpState::error), std::errc{});
  write(2);
  a->post_receive(3, {});
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::flushed}, Done{2, Status::flushed}));
  bench.advance(1ms);
  EXPECT_THAT(completed(*a), ElementsAre(Done{3, Status::flushed}));

  EXPECT_EQ(a->move_to(QpState::reset), std::errc{});
  EXPECT_FALSE(bench.fabric.clock().next_deadline());
  a->connect(of_a);
  write(4);
  EXPECT_THAT(completed(*a), ElementsAre(Done{4, Status::success}));
}

TEST_F(Verbs, DrainedQueueHoldsNewWorkUntilItResumes) {
  connect();
  EXPECT_EQ(
      a->move_to(QpState::sqd, verbs::qp_attribute::notify_drained, {.en_sqd_async_notify = 1}),
      std::errc{});
  EXPECT_THAT(a->events(), ElementsAre(Event::send_queue_drained));
  write(1);
  EXPECT_THAT(completed(*a), IsEmpty());
  EXPECT_EQ(a->move_to(QpState::rts), std::errc{});
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}));
}

TEST_F(Verbs, OverrunCqFailsItsQp) {
  make({.cq_entries = 1});
  connect();
  write(1);
  write(2);
  EXPECT_THAT(a->events(), ElementsAre(Event::cq_error, Event::qp_fatal));
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}));
  EXPECT_THAT(findings(), HasSubstr("[cq-overrun]: A completion queue of 1 entries was full"));
}

TEST_F(Verbs, ResizedCqKeepsItsCompletions) {
  make({.cq_entries = 3});
  connect();
  for (const int id : {1, 2, 3}) write(id);
  a->completions.pop();
  a->must(IB_USER_VERBS_CMD_RESIZE_CQ, ib_uverbs_resize_cq{.cqe = 100});
  a->completions = a->queue_at(sizeof(ib_uverbs_resize_cq_resp));
  write(4);
  EXPECT_THAT(completed(*a), ElementsAre(Done{2, Status::success}, Done{3, Status::success},
                                         Done{4, Status::success}));
}

TEST_F(Verbs, ArmedCqNotifiesOnceAndItsDestroyCountsOnlyWhatWasRead) {
  connect();
  EventList& notices = b->client.events[VerbsProgram::completion_events];
  const auto receive = [&](std::uint32_t flags) {
    b->post_receive(1, {});
    EXPECT_EQ(a->post({.opcode = Opcode::send, .flags = flags}), std::errc{});
    return notices.size();
  };
  b->must(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, ib_uverbs_req_notify_cq{.solicited_only = 1});
  EXPECT_EQ(receive(0), 0);
  EXPECT_EQ(receive(verbs::send_flag::solicited), 1);
  EXPECT_EQ(receive(verbs::send_flag::solicited), 1);
  b->must(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, ib_uverbs_req_notify_cq{});
  EXPECT_EQ(receive(0), 2);

  notices.pop_front();
  EXPECT_EQ(b->call(IB_USER_VERBS_CMD_DESTROY_CQ, ib_uverbs_destroy_cq{}),
            std::errc::device_or_resource_busy);
  b->must(IB_USER_VERBS_CMD_DESTROY_QP, ib_uverbs_destroy_qp{});
  b->must(IB_USER_VERBS_CMD_DESTROY_CQ, ib_uverbs_destroy_cq{});
  EXPECT_EQ(b->response<ib_uverbs_destroy_cq_resp>().comp_events_reported, 1);
  EXPECT_THAT(notices, IsEmpty());
  EXPECT_THAT(b->client.blocks, IsEmpty());
}

TEST_F(Verbs, SharedQueueTellsOfItsLimitAndOutlivesAFailedQp) {
  make({.has_srq = true});
  connect();
  for (const int id : {1, 2, 3}) b->post_receive(id, {b->buffer(0, 8)});
  b->must(IB_USER_VERBS_CMD_MODIFY_SRQ, ib_uverbs_modify_srq{.attr_mask = 2, .srq_limit = 2});
  send(1);
  EXPECT_THAT(b->events(), IsEmpty());
  send(2);
  EXPECT_EQ(b->move_to(QpState::error), std::errc{});
  EXPECT_THAT(b->events(), ElementsAre(Event::srq_limit_reached, Event::last_wqe_reached));
  EXPECT_THAT(completed(*b), ElementsAre(Done{1, Status::success}, Done{2, Status::success}));
}

TEST_F(Verbs, PortChangesBecomeEvents) {
  namespace port_info = wire::port_info;
  Program manager(bench, "b", wire::MgmtClass::subnet);
  wire::SmpData info = bench.port("b", 1).info;
  info.set(port_info::state, wire::PortState::no_change);
  info.set(port_info::physical_state, wire::PhysicalState::no_change);
  info.set(port_info::lid, Lid{9});
  info.set(port_info::sm_lid, Lid{9});
  info.set(port_info::client_reregister, true);
  wire::Mad set =
      wire::make_request(wire::MgmtClass::subnet, wire::Method::set, wire::smp::port_info);
  set.put(wire::smp::data_offset, info);
  EXPECT_EQ(manager.send(set, {.lid = Lid{2}}), std::errc{});
  set = wire::make_request(wire::MgmtClass::subnet, wire::Method::set, wire::smp::p_key_table);
  EXPECT_EQ(manager.send(set, {.lid = Lid{9}}), std::errc{});
  set_plugged(bench.fabric, bench.port_id("b", 1), false);
  EXPECT_THAT(b->events(),
              ElementsAre(Event::lid_change, Event::sm_change, Event::client_reregister,
                          Event::p_key_change, Event::port_error));
  EXPECT_THAT(a->events(), IsEmpty());
}

TEST_F(Verbs, LoweredLimitIsShownAndEnforcedOverAllContexts) {
  bench.kernel.verbs().lower_limit(1, a->file.device()->node, verbs::Limit::qp, 2);
  a->must(IB_USER_VERBS_CMD_QUERY_DEVICE, ib_uverbs_query_device{});
  EXPECT_EQ(a->response<ib_uverbs_query_device_resp>().max_qp, 2);
  std::optional<VerbsProgram> second(std::in_place, bench, "a");
  const ib_uverbs_create_qp another{.qp_type = 2};
  EXPECT_EQ(a->call(IB_USER_VERBS_CMD_CREATE_QP, another), std::errc::not_enough_memory);
  EXPECT_THAT(findings(), HasSubstr("gave ENOMEM: mlx5_0 has 2 already, and its max_qp is 2"));
  second.reset();
  EXPECT_EQ(a->call(IB_USER_VERBS_CMD_CREATE_QP, another), host::ok);
}

}  // namespace
}  // namespace ibtwin::test
