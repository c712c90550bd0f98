// Does what libibverbs and its rxe provider do, for one QP. The fuzz targets use it too.
#pragma once

#include <stdexcept>

#include "sim/host/verbs/queues/ring.hpp"
#include "sim/host/verbs/queues/work_request.hpp"
#include "sim/host/verbs/uverbs_file.hpp"
#include "sim/simulation/simulation.hpp"
#include "tests/unit/support/verbs_client.hpp"

namespace ibtwin::test {

namespace verbs = host::verbs;

/// The provider's end of a queue.
class ProviderQueue {
 public:
  ProviderQueue() = default;
  explicit ProviderQueue(std::vector<std::uint8_t>& block) : block_(block) {}

  [[nodiscard]] std::span<std::uint8_t> bytes() const { return block_; }

  /// False if it is full.
  bool push(host::Bytes entry) {
    if (after(word(producer)) == word(consumer)) return false;
    std::ranges::copy(entry, slot(word(producer)));
    word(producer) = after(word(producer));
    return true;
  }

  std::optional<ib_uverbs_wc> pop() {
    if (word(producer) == word(consumer)) return std::nullopt;
    ib_uverbs_wc completion;
    std::memcpy(&completion, slot(word(consumer)), sizeof completion);
    word(consumer) = after(word(consumer));
    return completion;
  }

 private:
  static constexpr std::size_t producer = 128;
  static constexpr std::size_t consumer = 256;

  std::uint32_t& word(std::size_t offset) {
    return *reinterpret_cast<std::uint32_t*>(&block_[offset]);
  }
  std::uint32_t after(std::uint32_t index) { return (index + 1) & word(4); }
  std::uint8_t* slot(std::uint32_t index) { return &block_[384 + (index << word(0))]; }

  std::span<std::uint8_t> block_;
};

struct QpOptions {
  /// libibverbs' numbers: 2 is RC, 3 UC and 4 UD.
  std::uint8_t type = 2;
  std::uint32_t depth = 15;
  std::uint32_t cq_entries = 63;
  bool has_srq = false;
  std::size_t memory = 8192;
};

class VerbsProgram {
 public:
  static constexpr std::uint32_t all_rights = 0x1f;
  static constexpr std::uint32_t q_key = 0x1234;
  static constexpr std::uint64_t cq_name = 0xc0;
  static constexpr std::uint64_t qp_name = 0xa0;
  static constexpr int async_events = 0;
  static constexpr int completion_events = 1;

  VerbsProgram(simulation::Simulation& simulation, const std::string& host, QpOptions options = {})
      : client(options.memory),
        file(simulation.kernel, simulation.hosts[simulation.hosts.find(host)].devices.front(),
             client, {.pid = 1, .name = "test"}),
        simulation_(simulation),
        type_(options.type) {
    must(IB_USER_VERBS_CMD_GET_CONTEXT, ib_uverbs_get_context{}, async_events);
    must(IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, ib_uverbs_get_context{}, completion_events);
    must(IB_USER_VERBS_CMD_ALLOC_PD, ib_uverbs_alloc_pd{});
    key = register_memory(0, options.memory, all_rights);
    must(IB_USER_VERBS_CMD_CREATE_CQ,
         ib_uverbs_create_cq{
             .user_handle = cq_name, .cqe = options.cq_entries, .comp_channel = completion_events});
    completions = queue_at(sizeof(ib_uverbs_create_cq_resp));
    if (options.has_srq) {
      must(IB_USER_VERBS_CMD_CREATE_SRQ, ib_uverbs_create_srq{.max_wr = 15, .max_sge = 2});
      receives = queue_at(sizeof(ib_uverbs_create_srq_resp));
    }
    must(IB_USER_VERBS_CMD_CREATE_QP, ib_uverbs_create_qp{.user_handle = qp_name,
                                                          .max_send_wr = options.depth,
                                                          .max_recv_wr = 15,
                                                          .max_send_sge = 2,
                                                          .max_recv_sge = 2,
                                                          .qp_type = options.type,
                                                          .is_srq = options.has_srq});
    number = response<ib_uverbs_create_qp_resp>().qpn;
    if (!options.has_srq) receives = queue_at(sizeof(ib_uverbs_create_qp_resp));
    sends = queue_at(sizeof(ib_uverbs_create_qp_resp) + sizeof(verbs::MappingInfo));
  }

  template <class Request>
  std::errc call(std::uint32_t command, const Request& request, int descriptor = -1) {
    const ib_uverbs_cmd_hdr header{command, (sizeof header + sizeof request) / 4, 64};
    std::vector<std::uint8_t> bytes(sizeof header + sizeof request);
    std::memcpy(bytes.data(), &header, sizeof header);
    std::memcpy(&bytes[sizeof header], &request, sizeof request);
    host::FileCall made{.argument = bytes, .descriptor = descriptor};
    const std::errc error = file.write(made);
    reply_ = std::move(made.reply);
    simulation_.fabric.run_for({});
    return error;
  }

  template <class Request>
  void must(std::uint32_t command, const Request& request, int descriptor = -1) {
    if (const std::errc error = call(command, request, descriptor); error != host::ok) {
      throw std::system_error(std::make_error_code(error), "command " + std::to_string(command));
    }
  }

  template <class Response>
  [[nodiscard]] Response response(std::size_t offset = 0) const {
    Response result;
    std::memcpy(&result, &reply_.at(8 + offset + sizeof result - 1) - (sizeof result - 1),
                sizeof result);
    return result;
  }

  ProviderQueue queue_at(std::size_t offset) {
    return ProviderQueue(client.blocks.at(response<verbs::MappingInfo>(offset).offset));
  }

  std::uint32_t register_memory(std::uint64_t offset, std::uint64_t length, std::uint32_t rights,
                                std::uint32_t domain = 0) {
    must(IB_USER_VERBS_CMD_REG_MR, ib_uverbs_reg_mr{.start = address(offset),
                                                    .length = length,
                                                    .hca_va = address(offset),
                                                    .pd_handle = domain,
                                                    .access_flags = rights});
    return response<ib_uverbs_reg_mr_resp>().lkey;
  }

  [[nodiscard]] std::uint16_t lid() const {
    return raw(simulation_.fabric[simulation_.fabric[file.device()->node].first_port].lid());
  }

  /// What connect() would use. A timeout of 10 is 4.194304 ms, and an RNR timer of 14 is 1.28 ms.
  [[nodiscard]] static ib_uverbs_modify_qp settings_for(const VerbsProgram& peer) {
    return {.dest = {.dlid = peer.lid(), .port_num = 1},
            .qkey = q_key,
            // Close to the end, so that the numbers wrap around.
            .rq_psn = 0xff'fffe,
            .sq_psn = 0xff'fffe,
            .dest_qp_num = peer.number,
            .qp_access_flags = all_rights,
            .path_mtu = 3,
            .max_rd_atomic = 4,
            .max_dest_rd_atomic = 4,
            .min_rnr_timer = 14,
            .port_num = 1,
            .timeout = 10,
            .retry_cnt = 3,
            .rnr_retry = 2};
  }

  std::errc move_to(verbs::QpState state, std::uint32_t mask = 0,
                    ib_uverbs_modify_qp settings = {}) {
    settings.qp_state = raw(state);
    settings.attr_mask = mask | verbs::qp_attribute::state;
    return call(IB_USER_VERBS_CMD_MODIFY_QP, settings);
  }

  /// From RESET to RTS. The masks are those of the manual page of ibv_modify_qp.
  void connect(const ib_uverbs_modify_qp& settings) {
    constexpr std::array<std::array<std::uint32_t, 3>, 3> masks{
        {{0x39, 0x129181, 0x12e01}, {0x39, 0x101181, 0x10001}, {0x71, 0x1, 0x10001}}};
    for (std::uint8_t state = 1; state <= 3; ++state) {
      if (move_to(verbs::QpState{state}, masks.at(type_ - 2)[state - 1], settings) != host::ok) {
        throw std::runtime_error("ibv_modify_qp");
      }
    }
  }

  verbs::QpState state() {
    must(IB_USER_VERBS_CMD_QUERY_QP, ib_uverbs_query_qp{});
    return verbs::QpState{response<ib_uverbs_query_qp_resp>().qp_state};
  }

  [[nodiscard]] verbs::Buffer buffer(std::uint64_t offset, std::uint32_t length) const {
    return {.address = address(offset), .length = length, .l_key = key};
  }
  static std::uint64_t address(std::uint64_t offset) { return FlatMemory::base + offset; }
  std::vector<std::uint8_t>& memory() { return client.memory->bytes; }

  std::errc post(const verbs::SendEntry& entry, const std::vector<verbs::Buffer>& buffers = {}) {
    if (!sends.push(entry_of(host::bytes_of(entry), verbs::send_data_offset, buffers))) {
      return std::errc::not_enough_memory;
    }
    return call(IB_USER_VERBS_CMD_POST_SEND, ib_uverbs_post_send{});
  }

  bool post_receive(std::uint64_t id, const std::vector<verbs::Buffer>& buffers) {
    return receives.push(entry_of(host::bytes_of(id), verbs::receive_data_offset, buffers));
  }

  /// Reads all that have come.
  std::vector<verbs::Event> events() {
    std::vector<verbs::Event> kinds;
    for (const auto& event : std::exchange(client.events[async_events], {})) {
      kinds.push_back(verbs::Event{event[offsetof(ib_uverbs_async_event_desc, event_type)]});
    }
    return kinds;
  }

  VerbsClient client;
  verbs::UverbsFile file;
  std::uint32_t key = 0;
  std::uint32_t number = 0;
  ProviderQueue sends;
  ProviderQueue receives;
  ProviderQueue completions;

 private:
  static std::vector<std::uint8_t> entry_of(host::Bytes start, std::size_t data_offset,
                                            const std::vector<verbs::Buffer>& buffers) {
    std::vector<std::uint8_t> bytes(data_offset);
    std::ranges::copy(start, bytes.begin());
    const auto append = [&](host::Bytes more) {
      bytes.insert(bytes.end(), more.begin(), more.end());
    };
    append(host::bytes_of(
        verbs::DataHeader{.buffer_count = static_cast<std::uint32_t>(buffers.size())}));
    for (const verbs::Buffer& each : buffers) append(host::bytes_of(each));
    return bytes;
  }

  simulation::Simulation& simulation_;
  std::uint8_t type_;
  std::vector<std::uint8_t> reply_;
};

}  // namespace ibtwin::test
