// Queue pairs and address handles.
#include "sim/host/verbs/commands/commands.hpp"

namespace ibtwin::host::verbs {
namespace {

wire::Service service_of(unsigned qp_type) {
  switch (qp_type) {
    case 2: return wire::Service::rc;
    case 3: return wire::Service::uc;
    case 4: return wire::Service::ud;
    default:
      refuse(std::errc::operation_not_supported,
             "qp_type is {}, and the device has only RC, UC and UD", qp_type);
  }
}

/// For either form of the command.
template <class Request>
QueuePair& add_qp(Resources& resources, const Request& request, bool blocks_own_multicast = false) {
  const bool has_srq = request.is_srq != 0;
  const QpSetup setup{
      .service = service_of(request.qp_type),
      .handle = resources.qps.next(),
      .user_handle = request.user_handle,
      .domain = &existing(resources.domains, request.pd_handle, "the protection domain"),
      .send_cq = &existing(resources.cqs, request.send_cq_handle, "send_cq"),
      .receive_cq = &existing(resources.cqs, request.recv_cq_handle, "recv_cq"),
      .srq = has_srq ? &existing(resources.srqs, request.srq_handle, "the SRQ") : nullptr,
      .max_sends = request.max_send_wr,
      .max_receives = has_srq ? 0 : request.max_recv_wr,
      .max_send_buffers = request.max_send_sge,
      .max_receive_buffers = has_srq ? 0 : request.max_recv_sge,
      .max_inline = request.max_inline_data,
      .signals_all = request.sq_sig_all != 0,
      .blocks_own_multicast = blocks_own_multicast};
  const Adapter& adapter = resources.context.adapter();
  adapter.check(Limit::qp_wr, "cap.max_send_wr", setup.max_sends);
  adapter.check(Limit::qp_wr, "cap.max_recv_wr", setup.max_receives);
  adapter.check(Limit::sge, "cap.max_send_sge", setup.max_send_buffers);
  adapter.check(Limit::sge, "cap.max_recv_sge", setup.max_receive_buffers);
  adapter.check(Limit::inline_data, "cap.max_inline_data", setup.max_inline);
  return *resources.qps.find(
      resources.qps.add(std::make_unique<QueuePair>(resources.context, setup)));
}

/// The provider takes its limits from these.
template <class Response>
void show_capacities(QueuePair& qp, Response& response) {
  const SendQueue& sends = qp.requester().queue();
  response.max_send_wr = sends.ring().capacity();
  response.max_recv_wr = qp.setup().srq != nullptr ? 0 : qp.responder().queue().ring().capacity();
  response.max_send_sge = qp.setup().max_send_buffers;
  response.max_recv_sge = qp.setup().max_receive_buffers;
  response.max_inline_data = std::min<std::uint64_t>(
      sends.max_inline(),
      std::max<std::uint64_t>(qp.setup().max_inline, qp.adapter().limit(Limit::inline_data)));
}

/// Linux's struct rxe_create_qp_resp.
struct QpMappings {
  explicit QpMappings(QueuePair& qp)
      : receives(qp.setup().srq != nullptr ? MappingInfo{}
                                           : qp.responder().queue().ring().mapping()),
        sends(qp.requester().queue().ring().mapping()) {}

  MappingInfo receives;
  MappingInfo sends;
};

void create_qp(Resources& resources, Call& call) {
  QueuePair& qp = add_qp(resources, call.request<ib_uverbs_create_qp>());
  ib_uverbs_create_qp_resp response{.qp_handle = qp.setup().handle, .qpn = raw(qp.number())};
  show_capacities(qp, response);
  call.respond(response, QpMappings(qp));
}

void create_qp_extended(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_ex_create_qp>();
  constexpr std::uint32_t block_own_multicast = 2;
  if (request.comp_mask != 0 || (request.create_flags & ~block_own_multicast) != 0) {
    refuse(std::errc::operation_not_supported,
           "the device has no RSS, and of the create_flags only IBV_QP_CREATE_BLOCK_SELF_MCAST_LB");
  }
  QueuePair& qp = add_qp(resources, request, request.create_flags != 0);
  ib_uverbs_ex_create_qp_resp response{
      .base = {.qp_handle = qp.setup().handle, .qpn = raw(qp.number())},
      .response_length = call.response_length(sizeof(ib_uverbs_ex_create_qp_resp))};
  show_capacities(qp, response.base);
  call.respond(response, QpMappings(qp));
}

void modify_qp(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_modify_qp>();
  existing(resources.qps, request.qp_handle, "the QP").modify(request);
}

void query_qp(Resources& resources, Call& call) {
  QueuePair& qp = existing(resources.qps, call.request<ib_uverbs_query_qp>().qp_handle, "the QP");
  const QpAttributes& attributes = qp.attributes();
  ib_uverbs_query_qp_resp response{.dest = to_abi(attributes.address),
                                   .qkey = attributes.q_key,
                                   .rq_psn = raw(qp.responder().expected_psn()),
                                   .sq_psn = raw(qp.requester().next_psn()),
                                   .dest_qp_num = raw(attributes.peer),
                                   .qp_access_flags = attributes.access,
                                   .pkey_index = attributes.p_key_index,
                                   .qp_state = raw(attributes.state),
                                   .cur_qp_state = raw(attributes.state),
                                   .path_mtu = raw(attributes.path_mtu),
                                   .sq_draining = qp.requester().is_draining(),
                                   .max_rd_atomic = attributes.max_reads,
                                   .max_dest_rd_atomic = attributes.max_peer_reads,
                                   .min_rnr_timer = attributes.min_rnr_timer,
                                   .port_num = raw(attributes.port),
                                   .timeout = attributes.timeout,
                                   .retry_cnt = attributes.retry_count,
                                   .rnr_retry = attributes.rnr_retry,
                                   .sq_sig_all = qp.setup().signals_all};
  show_capacities(qp, response);
  call.respond(response);
}

void destroy_qp(Resources& resources, Call& call) {
  const std::uint32_t handle = call.request<ib_uverbs_destroy_qp>().qp_handle;
  QueuePair& qp = existing(resources.qps, handle, "the QP");
  if (qp.adapter().groups.has(qp)) {
    refuse(std::errc::device_or_resource_busy, "the QP is still attached to a multicast group");
  }
  call.respond(ib_uverbs_destroy_qp_resp{.events_reported = qp.async_events().settle()});
  resources.qps.erase(handle);
}

/// The provider has already put the work requests into the queue, and this is only its doorbell.
void post_send(Resources& resources, Call& call) {
  QueuePair& qp = existing(resources.qps, call.request<ib_uverbs_post_send>().qp_handle, "the QP");
  if (!qp.takes_sends()) {
    refuse(std::errc::invalid_argument, "the QP is in {}, and can send only from RTS on",
           name(qp.state()));
  }
  qp.requester().ring_doorbell();
}

/// Linux's struct rxe_create_ah_resp. With the number 0 the provider would look for a MAC address.
struct AddressNumber {
  std::uint32_t number = 0;
  std::uint32_t reserved = 0;
};

void create_address_handle(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_create_ah>();
  Adapter& adapter = resources.context.adapter();
  ProtectionDomain& domain =
      existing(resources.domains, request.pd_handle, "the protection domain");
  const ib_uverbs_ah_attr& given = request.attr;
  ib_uverbs_qp_dest address{.flow_label = given.grh.flow_label,
                            .dlid = given.dlid,
                            .sgid_index = given.grh.sgid_index,
                            .hop_limit = given.grh.hop_limit,
                            .traffic_class = given.grh.traffic_class,
                            .sl = given.sl,
                            .src_path_bits = given.src_path_bits,
                            .static_rate = given.static_rate,
                            .is_global = given.is_global,
                            .port_num = given.port_num};
  std::ranges::copy(given.grh.dgid, address.dgid);
  auto made = std::make_unique<AddressHandle>();
  *made = {.charge = adapter.charge(Limit::ah),
           .domain_use = Use(domain.users),
           .domain = &domain,
           .vector = checked_address(address, adapter)};
  const std::uint32_t handle = resources.context.address_handles.add(std::move(made));
  call.respond(ib_uverbs_create_ah_resp{.ah_handle = handle}, AddressNumber{.number = handle + 1});
}

void destroy_address_handle(Resources& resources, Call& call) {
  const std::uint32_t handle = call.request<ib_uverbs_destroy_ah>().ah_handle;
  existing(resources.context.address_handles, handle, "the address handle");
  resources.context.address_handles.erase(handle);
}

}  // namespace

std::span<const Command> qp_commands() {
  static constexpr auto commands = std::to_array<Command>({
      {IB_USER_VERBS_CMD_CREATE_QP, "ibv_create_qp",
       sizeof(ib_uverbs_create_qp_resp) + sizeof(QpMappings), create_qp},
      {extended | IB_USER_VERBS_EX_CMD_CREATE_QP, "ibv_create_qp",
       sizeof(ib_uverbs_ex_create_qp_resp) + sizeof(QpMappings), create_qp_extended},
      {IB_USER_VERBS_CMD_MODIFY_QP, "ibv_modify_qp", 0, modify_qp},
      {IB_USER_VERBS_CMD_QUERY_QP, "ibv_query_qp", sizeof(ib_uverbs_query_qp_resp), query_qp},
      {IB_USER_VERBS_CMD_DESTROY_QP, "ibv_destroy_qp", sizeof(ib_uverbs_destroy_qp_resp),
       destroy_qp},
      {IB_USER_VERBS_CMD_POST_SEND, "ibv_post_send", 0, post_send},
      {IB_USER_VERBS_CMD_CREATE_AH, "ibv_create_ah",
       sizeof(ib_uverbs_create_ah_resp) + sizeof(AddressNumber), create_address_handle},
      {IB_USER_VERBS_CMD_DESTROY_AH, "ibv_destroy_ah", 0, destroy_address_handle},
  });
  return commands;
}

}  // namespace ibtwin::host::verbs
