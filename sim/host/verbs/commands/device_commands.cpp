// Opening a device, and asking about it and its ports.
#include <endian.h>

#include "sim/host/verbs/commands/commands.hpp"
#include "sim/host/verbs/device_attributes.hpp"

namespace ibtwin::host::verbs {
namespace {

void get_context(Resources& resources, Call& call) {
  if (resources.context.async_channel) throw Refusal{std::errc::invalid_argument};
  resources.context.async_channel = resources.client.channel_behind(call.descriptor());
  if (!resources.context.async_channel) throw Refusal{std::errc::too_many_files_open};
  call.respond(ib_uverbs_get_context_resp{.num_comp_vectors = completion_vectors});
}

ib_uverbs_query_device_resp device_attributes(const Adapter& adapter) {
  namespace node_info = wire::node_info;
  const fabric::Node& node = adapter.node();
  const auto most = [&](Limit limit) { return static_cast<std::uint32_t>(adapter.limit(limit)); };
  const topology::FirmwareVersion& firmware = node.model->firmware;
  constexpr std::uint32_t atomic_within_adapter = 1;
  constexpr std::uint64_t pages_of_4_kib_and_more = ~std::uint64_t{0xfff};
  return {.fw_ver = std::uint64_t{firmware.major} << 32U | firmware.minor << 16U | firmware.patch,
          .node_guid = htobe64(raw(node_guid_of(adapter.fabric(), adapter.device()))),
          .sys_image_guid = htobe64(raw(node.info.get(node_info::system_image_guid))),
          .max_mr_size = adapter.limit(Limit::mr_size),
          .page_size_cap = pages_of_4_kib_and_more,
          .vendor_id = node.info.get(node_info::vendor_id),
          .vendor_part_id = device_id_of(adapter.fabric(), adapter.device()),
          .hw_ver = node.info.get(node_info::revision),
          .max_qp = most(Limit::qp),
          .max_qp_wr = most(Limit::qp_wr),
          .device_cap_flags = device_capabilities,
          .max_sge = most(Limit::sge),
          .max_sge_rd = most(Limit::sge),
          .max_cq = most(Limit::cq),
          .max_cqe = most(Limit::cqe),
          .max_mr = most(Limit::mr),
          .max_pd = most(Limit::pd),
          .max_qp_rd_atom = most(Limit::rd_atom),
          .max_res_rd_atom = most(Limit::rd_atom) * most(Limit::qp),
          .max_qp_init_rd_atom = most(Limit::rd_atom),
          .atomic_cap = atomic_within_adapter,
          .max_mw = most(Limit::mw),
          .max_mcast_grp = AttachedGroups::max_groups,
          .max_mcast_qp_attach = AttachedGroups::max_qps_a_group,
          .max_total_mcast_qp_attach = AttachedGroups::max_groups * AttachedGroups::max_qps_a_group,
          .max_ah = most(Limit::ah),
          .max_srq = most(Limit::srq),
          .max_srq_wr = most(Limit::srq_wr),
          .max_srq_sge = most(Limit::sge),
          .max_pkeys = static_cast<std::uint16_t>(node.model->p_keys),
          .local_ca_ack_delay = 16,
          .phys_port_cnt = static_cast<std::uint8_t>(node.port_count)};
}

void query_device(Resources& resources, Call& call) {
  call.respond(device_attributes(resources.context.adapter()));
}

void query_device_extended(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_ex_query_device>();
  if (request.comp_mask != 0 || request.reserved != 0) throw Refusal{std::errc::invalid_argument};
  call.respond(ib_uverbs_ex_query_device_resp{
      .base = device_attributes(resources.context.adapter()),
      .response_length = call.response_length(sizeof(ib_uverbs_ex_query_device_resp)),
      .device_cap_flags_ex = device_capabilities});
}

void query_port(Resources& resources, Call& call) {
  const Adapter& adapter = resources.context.adapter();
  const fabric::PortId id = adapter.checked_port(call.request<ib_uverbs_query_port>().port_num);
  ib_uverbs_query_port_resp response =
      port_attributes(adapter.fabric(), adapter.place(adapter.fabric()[id].number));
  response.max_msg_sz = static_cast<std::uint32_t>(adapter.limit(Limit::message_size));
  call.respond(response);
}

}  // namespace

std::span<const Command> device_commands() {
  static constexpr auto commands = std::to_array<Command>({
      {IB_USER_VERBS_CMD_GET_CONTEXT, "ibv_open_device", sizeof(ib_uverbs_get_context_resp),
       get_context},
      {IB_USER_VERBS_CMD_QUERY_DEVICE, "ibv_query_device", sizeof(ib_uverbs_query_device_resp),
       query_device},
      {extended | IB_USER_VERBS_EX_CMD_QUERY_DEVICE, "ibv_query_device",
       offsetof(ib_uverbs_ex_query_device_resp, odp_caps), query_device_extended},
      {IB_USER_VERBS_CMD_QUERY_PORT, "ibv_query_port", sizeof(ib_uverbs_query_port_resp),
       query_port},
  });
  return commands;
}

}  // namespace ibtwin::host::verbs
