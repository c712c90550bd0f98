// What each operation moves and reports, while nothing is lost.
#include <endian.h>

#include "tests/unit/host/verbs_bench.hpp"

namespace ibtwin::test {
namespace {

using fabric::Counter;

TEST_F(Verbs, SendGathersAndScattersAndCarriesItsImmediateData) {
  connect();
  fill(*a);
  b->post_receive(7, {b->buffer(100, 3), b->buffer(200, 100)});
  verbs::SendEntry entry = request(1, Opcode::send_with_immediate);
  entry.trailer = htobe32(0xfeed);
  EXPECT_EQ(a->post(entry, {a->buffer(0, 2), a->buffer(10, 3)}), std::errc{});

  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}));
  const ib_uverbs_wc received = b->completions.pop().value();
  EXPECT_EQ(std::tuple(received.wr_id, received.opcode, received.byte_len, received.wc_flags),
            std::tuple(7, 128, 5, 2));
  EXPECT_EQ(received.ex.imm_data, htobe32(0xfeed));
  EXPECT_EQ(std::tuple(received.qp_num, received.slid), std::tuple(b->number, a->lid()));
  EXPECT_EQ(word_at(*b, 100), 0x0b0201);
  EXPECT_EQ(word_at(*b, 200), 0x0d0c);
  EXPECT_EQ(findings(), "");
}

TEST_F(Verbs, MessagesOfSeveralBurstsArriveWhole) {
  constexpr std::uint32_t size = 2 * 256 * 1024 + 1001;
  for (const Opcode opcode : {Opcode::send, Opcode::rdma_write_with_immediate, Opcode::rdma_read}) {
    make({.memory = size});
    connect();
    fill(opcode == Opcode::rdma_read ? *b : *a);
    b->post_receive(2, {b->buffer(0, size)});
    EXPECT_EQ(a->post(rdma(1, opcode, b->key, 0),
                      {a->buffer(0, 300'000), a->buffer(300'000, size - 300'000)}),
              std::errc{});
    EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}));
    EXPECT_TRUE(a->memory() == b->memory());
    if (opcode != Opcode::rdma_read) {
      EXPECT_EQ(b->completions.pop().value().byte_len, size);
    }
  }
}

TEST_F(Verbs, AtomicsGiveTheOldValue) {
  connect();
  EXPECT_EQ(a->post(atomic(1, Opcode::fetch_add, b->key, 5), {a->buffer(0, 8)}), std::errc{});
  EXPECT_EQ(a->post(atomic(2, Opcode::compare_swap, b->key, 4, 70), {a->buffer(8, 8)}),
            std::errc{});
  EXPECT_EQ(a->post(atomic(3, Opcode::compare_swap, b->key, 5, 90), {a->buffer(16, 8)}),
            std::errc{});
  EXPECT_EQ(completed(*a).size(), 3);
  EXPECT_EQ(std::tuple(word_at(*a, 0), word_at(*a, 8), word_at(*a, 16), word_at(*b, 0)),
            std::tuple(0, 5, 5, 90));
}

TEST_F(Verbs, CountersMoveByEveryPacketAndItsHeaders) {
  connect();
  write(1, 2 * 1024 + 1);
  // LRH, BTH and ICRC are 24 bytes. The first has a RETH of 16, and the last is padded to 4.
  const fabric::Counters& sent = bench.port("s", 2).counters;
  EXPECT_EQ(sent[Counter::xmit_packets], 3);
  EXPECT_EQ(sent[Counter::xmit_data], (3 * 24 + 16 + 2 * 1024 + 4) / 4);
  EXPECT_EQ(sent[Counter::rcv_packets], 1);
  EXPECT_EQ(sent[Counter::rcv_data], (24 + 4) / 4);
}

TEST_F(Verbs, UnsignalledEntriesKeepTheirSlotsUntilALaterCompletion) {
  make({.depth = 3});
  connect();
  verbs::SendEntry quiet = rdma(1, Opcode::rdma_write, b->key, 0);
  quiet.flags = 0;
  EXPECT_EQ(a->post(quiet), std::errc{});
  EXPECT_EQ(a->post(quiet), std::errc{});
  write(2);
  EXPECT_THAT(completed(*a), ElementsAre(Done{2, Status::success}));
  for (int count = 0; count < 3; ++count) EXPECT_EQ(a->post(quiet), host::ok);
  EXPECT_EQ(a->post(quiet), std::errc::not_enough_memory);
  EXPECT_THAT(findings(), HasSubstr("[send-queue-stuck]: All 3 entries"));
}

struct Trespass {
  Opcode opcode;
  std::uint32_t rights;
  std::uint64_t offset;
  std::string_view cause;
  std::uint32_t key_error = 0;
  std::uint32_t domain = 0;
};

class RemoteAccess : public Verbs, public testing::WithParamInterface<Trespass> {};

TEST_P(RemoteAccess, BeyondItsRightsFailsBothEndsAndTouchesNothing) {
  const Trespass& given = GetParam();
  connect();
  b->must(IB_USER_VERBS_CMD_ALLOC_PD, ib_uverbs_alloc_pd{});
  const std::uint32_t key = b->register_memory(0, 64, given.rights, given.domain);
  b->post_receive(9, {});
  EXPECT_EQ(a->post(rdma(1, given.opcode, key + given.key_error, given.offset), {a->buffer(0, 8)}),
            std::errc{});
  write(2);
  EXPECT_THAT(completed(*a),
              ElementsAre(Done{1, Status::remote_access_error}, Done{2, Status::flushed}));
  EXPECT_THAT(completed(*b), ElementsAre(Done{9, Status::flushed}));
  EXPECT_THAT(b->events(), ElementsAre(Event::qp_access_error));
  EXPECT_EQ(b->client.memory->highest, 0);
  EXPECT_THAT(findings(), HasSubstr(given.cause));
}

INSTANTIATE_TEST_SUITE_P(
    Verbs, RemoteAccess,
    testing::Values(
        Trespass{Opcode::rdma_write, 0x1f, 0, "belongs to no registered memory", 1},
        Trespass{Opcode::rdma_write, 0x1f, 57, "8 bytes at 0x10039 are not within the 64 bytes"},
        Trespass{Opcode::rdma_read, 0x1f, ~std::uint64_t{0}, "8 bytes at 0xffff are not within"},
        Trespass{Opcode::rdma_write, 0x1d, 0, "lacks IBV_ACCESS_REMOTE_WRITE"},
        Trespass{Opcode::rdma_read, 0x1b, 0, "lacks IBV_ACCESS_REMOTE_READ"},
        Trespass{Opcode::rdma_write, 0x1f, 0, "another protection domain", 0, 1}));

TEST_F(Verbs, LongWriteThatEndsOutsideItsRegionWritesNothing) {
  make({.memory = 600'000});
  connect();
  EXPECT_EQ(a->post(rdma(1, Opcode::rdma_write, b->key, 1), {a->buffer(0, 600'000)}), std::errc{});
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::remote_access_error}));
  EXPECT_EQ(b->client.memory->writes, 0);
}

// Work that is posted to a drained queue goes out in one batch when that resumes.
TEST_F(Verbs, BatchOfSmallMessagesKeepsItsOrderAndStaysWithinItsRegion) {
  connect();
  fill(*a);
  const std::uint64_t first = word_at(*a, 64);
  const std::uint64_t second = word_at(*a, 72);
  a->key = a->register_memory(64, 32, VerbsProgram::all_rights);
  EXPECT_EQ(a->move_to(QpState::sqd), std::errc{});
  const auto post = [&](Opcode opcode, std::uint64_t here, std::uint64_t there, unsigned flags) {
    verbs::SendEntry entry = rdma(1, opcode, b->key, there);
    entry.flags = flags;
    EXPECT_EQ(a->post(entry, {a->buffer(here, 8)}), std::errc{});
  };
  post(Opcode::rdma_write, 64, 0, 0);
  post(Opcode::rdma_write, 64, 8, 0);
  post(Opcode::rdma_write, 72, 8, 0);
  post(Opcode::rdma_read, 80, 8, 0);
  post(Opcode::rdma_write, 80, 16, verbs::send_flag::fence);
  EXPECT_EQ(a->move_to(QpState::rts), std::errc{});
  EXPECT_THAT((std::array{word_at(*b, 0), word_at(*b, 8), word_at(*b, 16)}),
              ElementsAre(first, second, second));
  EXPECT_EQ(a->client.memory->lowest, VerbsProgram::address(64));
  EXPECT_EQ(a->client.memory->highest, VerbsProgram::address(96));
}

TEST_F(Verbs, BadLocalKeyFailsOnlyTheSender) {
  connect();
  EXPECT_EQ(
      a->post(request(1, Opcode::send), {{.address = a->address(0), .length = 8, .l_key = b->key}}),
      std::errc{});
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::local_protection_error}));
  EXPECT_EQ(std::pair(a->state(), b->state()), std::pair(QpState::error, QpState::rts));
  EXPECT_THAT(findings(), HasSubstr("IBV_WC_LOC_PROT_ERR (4): lkey 0x20100 belongs to no"));
}

TEST_F(Verbs, ShortReceiveFailsBothEnds) {
  connect();
  b->post_receive(5, {b->buffer(0, 7)});
  send(1, 8);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::remote_invalid_request}));
  EXPECT_THAT(completed(*b), ElementsAre(Done{5, Status::local_length_error}));
  EXPECT_THAT(findings(), HasSubstr("at least 8 bytes, and the receive with wr_id 5 has 7"));
}

TEST_F(Verbs, DifferentPathMtusWorkOnlyForShortMessages) {
  of_b.path_mtu = 2;
  connect();
  write(1, 512);
  write(2, 513);
  EXPECT_THAT(completed(*a),
              ElementsAre(Done{1, Status::success}, Done{2, Status::remote_invalid_request}));
  EXPECT_THAT(findings(), HasSubstr("path_mtu is 1024 bytes, and the receiver's is 512"));
}

TEST_F(Verbs, WindowOpensPartOfARegionUntilItsKeyIsInvalidated) {
  connect();
  b->must(IB_USER_VERBS_CMD_ALLOC_MW, ib_uverbs_alloc_mw{.mw_type = 2});
  const std::uint32_t window = b->response<ib_uverbs_alloc_mw_resp>().rkey;
  verbs::SendEntry bind = request(1, Opcode::bind_window);
  bind.binding = {b->address(64), 8, b->key, window, window + 1, verbs::access::remote_write};
  EXPECT_EQ(b->post(bind), std::errc{});
  EXPECT_THAT(completed(*b), ElementsAre(Done{1, Status::success}));
  EXPECT_EQ(b->call(IB_USER_VERBS_CMD_DEREG_MR, ib_uverbs_dereg_mr{}),
            std::errc::device_or_resource_busy);

  fill(*a);
  b->post_receive(2, {});
  verbs::SendEntry invalidate = request(4, Opcode::send_with_invalidate);
  invalidate.trailer = window + 1;
  EXPECT_EQ(a->post(rdma(3, Opcode::rdma_write, window + 1, 64), {a->buffer(0, 8)}), std::errc{});
  EXPECT_EQ(a->post(invalidate), std::errc{});
  EXPECT_EQ(a->post(rdma(5, Opcode::rdma_write, window + 1, 64), {a->buffer(8, 8)}), std::errc{});
  EXPECT_THAT(completed(*a), ElementsAre(Done{3, Status::success}, Done{4, Status::success},
                                         Done{5, Status::remote_access_error}));
  EXPECT_EQ(word_at(*b, 64), word_at(*a, 0));
  EXPECT_EQ(b->completions.pop().value().ex.invalidate_rkey, window + 1);
}

class Datagrams : public Verbs {
 protected:
  Datagrams() {
    make({.type = 4});
    connect();
    ib_uverbs_create_ah handle{.attr = {.dlid = b->lid(), .sl = 3, .is_global = 1, .port_num = 1}};
    const std::array gid{htobe64(default_subnet_prefix), htobe64(raw(bench.port("b", 1).guid))};
    std::memcpy(handle.attr.grh.dgid, gid.data(), sizeof gid);
    a->must(IB_USER_VERBS_CMD_CREATE_AH, handle);
  }

  void send_datagram(std::uint32_t length, std::uint32_t q_key = VerbsProgram::q_key) {
    verbs::SendEntry entry = request(1, Opcode::send);
    entry.datagram = {.qp = b->number, .q_key = q_key, .address_handle = 1};
    EXPECT_EQ(a->post(entry, {a->buffer(0, length)}), std::errc{});
  }
};

TEST_F(Datagrams, ArriveBehindTheirGrh) {
  fill(*a);
  b->post_receive(2, {b->buffer(0, 48)});
  send_datagram(8);
  const ib_uverbs_wc received = b->completions.pop().value();
  EXPECT_EQ(std::tuple(received.byte_len, received.wc_flags, received.src_qp, received.sl),
            std::tuple(48, 1, a->number, 3));
  // Version 6, then the 32 bytes from the BTH to the ICRC, then the next header.
  EXPECT_EQ(be64toh(word_at(*b, 0)), 0x6000'0000'0020'1b00);
  EXPECT_EQ(be64toh(word_at(*b, 16)), raw(bench.port("a", 1).guid));
  EXPECT_EQ(word_at(*b, 40), word_at(*a, 0));
}

TEST_F(Datagrams, AreLostInSilence) {
  send_datagram(8);
  b->post_receive(2, {b->buffer(0, 48)});
  send_datagram(8, 0x99);
  EXPECT_THAT(completed(*a), ElementsAre(Done{1, Status::success}, Done{1, Status::success}));
  EXPECT_THAT(completed(*b), IsEmpty());
  EXPECT_EQ(bench.port("b", 1).info.get(wire::port_info::q_key_violations), 1);
  EXPECT_THAT(findings(), HasSubstr("no receive was posted"));
  EXPECT_THAT(findings(), HasSubstr("the packet has Q_Key 0x99, and UD QP 0x202 has 0x1234"));
}

TEST_F(Datagrams, BeyondTheMtuStopOnlyTheSendQueue) {
  send_datagram(4097);
  send_datagram(8);
  EXPECT_THAT(completed(*a),
              ElementsAre(Done{1, Status::local_length_error}, Done{1, Status::flushed}));
  EXPECT_EQ(a->state(), QpState::sqe);
  EXPECT_EQ(a->move_to(QpState::rts), host::ok);
  b->post_receive(2, {b->buffer(0, 48)});
  send_datagram(8);
  EXPECT_THAT(completed(*b), ElementsAre(Done{2, Status::success}));
}

}  // namespace
}  // namespace ibtwin::test
