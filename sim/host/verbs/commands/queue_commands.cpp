// Completion queues, their channels, and shared receive queues.
#include "sim/host/verbs/commands/commands.hpp"
#include "sim/host/verbs/device_attributes.hpp"

namespace ibtwin::host::verbs {
namespace {

void create_channel(Resources& resources, Call& call) {
  // No command destroys a channel: the program just closes it.
  std::erase_if(resources.channels, [](const auto& entry) {
    return entry.second.users == 0 && entry.second.events->is_closed();
  });
  if (resources.channels.size() == max_channels_a_context) {
    refuse(std::errc::too_many_files_open, "a context can have {} completion channels",
           max_channels_a_context);
  }
  std::unique_ptr<EventChannel> events = resources.client.channel_behind(call.descriptor());
  if (!events || resources.channels.contains(events->id())) {
    throw Refusal{std::errc::too_many_files_open};
  }
  const std::int32_t id = events->id();
  resources.channels[id].events = std::move(events);
  call.respond(ib_uverbs_create_comp_channel_resp{});
}

/// For either form of the command.
template <class Request>
std::uint32_t add_cq(Resources& resources, const Request& request) {
  if (request.comp_vector >= completion_vectors) {
    refuse(std::errc::invalid_argument, "comp_vector is {}, and num_comp_vectors is {}",
           request.comp_vector, completion_vectors);
  }
  CompletionChannel* channel = nullptr;
  if (request.comp_channel >= 0) {
    const auto found = resources.channels.find(request.comp_channel);
    if (found == resources.channels.end()) {
      refuse(std::errc::bad_file_descriptor, "the channel is closed, or is of another context");
    }
    channel = &found->second;
  }
  return resources.cqs.add(std::make_unique<CompletionQueue>(resources.context, request.user_handle,
                                                             request.cqe, channel));
}

void create_cq(Resources& resources, Call& call) {
  const std::uint32_t handle = add_cq(resources, call.request<ib_uverbs_create_cq>());
  const Ring& ring = resources.cqs.find(handle)->ring();
  call.respond(ib_uverbs_create_cq_resp{.cq_handle = handle, .cqe = ring.capacity()},
               ring.mapping());
}

void create_cq_extended(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_ex_create_cq>();
  if (request.comp_mask != 0 || request.reserved != 0) throw Refusal{std::errc::invalid_argument};
  if (request.flags != 0) {
    refuse(std::errc::operation_not_supported,
           "the device has no completion timestamps, and cannot ignore overruns");
  }
  const std::uint32_t handle = add_cq(resources, request);
  const Ring& ring = resources.cqs.find(handle)->ring();
  call.respond(ib_uverbs_ex_create_cq_resp{.base = {.cq_handle = handle, .cqe = ring.capacity()},
                                           .response_length = call.response_length(
                                               sizeof(ib_uverbs_ex_create_cq_resp))},
               ring.mapping());
}

void resize_cq(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_resize_cq>();
  CompletionQueue& cq = existing(resources.cqs, request.cq_handle, "the CQ");
  cq.resize(request.cqe);
  call.respond(ib_uverbs_resize_cq_resp{.cqe = cq.ring().capacity()}, cq.ring().mapping());
}

void arm_cq(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_req_notify_cq>();
  existing(resources.cqs, request.cq_handle, "the CQ").arm(request.solicited_only != 0);
}

void destroy_cq(Resources& resources, Call& call) {
  const std::uint32_t handle = call.request<ib_uverbs_destroy_cq>().cq_handle;
  CompletionQueue& cq = existing(resources.cqs, handle, "the CQ");
  if (cq.users > 0) refuse(std::errc::device_or_resource_busy, "a QP still uses the CQ");
  call.respond(cq.settle_events());
  resources.cqs.erase(handle);
}

/// Linux's struct rxe_create_srq_resp.
struct SrqMapping {
  MappingInfo ring;
  std::uint32_t number = 0;
  std::uint32_t reserved = 0;
};

void check_srq_size(const Adapter& adapter, std::uint32_t entries) {
  if (entries == 0) refuse(std::errc::invalid_argument, "max_wr must be at least 1");
  adapter.check(Limit::srq_wr, "max_wr", entries);
}

template <class Request>
void create_srq(Resources& resources, Call& call) {
  const auto request = call.request<Request>();
  if constexpr (std::is_same_v<Request, ib_uverbs_create_xsrq>) {
    if (request.srq_type != 0) {
      refuse(std::errc::operation_not_supported, "the device has neither XRC nor tag matching");
    }
  }
  ProtectionDomain& domain =
      existing(resources.domains, request.pd_handle, "the protection domain");
  check_srq_size(resources.context.adapter(), request.max_wr);
  resources.context.adapter().check(Limit::sge, "max_sge", request.max_sge);
  const std::uint32_t handle = resources.srqs.add(std::make_unique<SharedReceiveQueue>(
      resources.context, domain, request.user_handle, request.max_wr, request.max_sge));
  const Ring& ring = resources.srqs.find(handle)->ring();
  call.respond(
      ib_uverbs_create_srq_resp{
          .srq_handle = handle, .max_wr = ring.capacity(), .max_sge = request.max_sge},
      SrqMapping{.ring = ring.mapping(), .number = handle});
}

void modify_srq(Resources& resources, Call& call) {
  constexpr std::uint32_t sets_size = 1;
  constexpr std::uint32_t sets_limit = 2;
  const auto request = call.request<ib_uverbs_modify_srq>();
  SharedReceiveQueue& srq = existing(resources.srqs, request.srq_handle, "the SRQ");
  const bool resizes = (request.attr_mask & sets_size) != 0;
  const std::uint32_t size = resizes ? request.max_wr : srq.ring().capacity();
  const std::uint32_t limit = (request.attr_mask & sets_limit) != 0 ? request.srq_limit : srq.limit;
  if (limit > size) {
    refuse(std::errc::invalid_argument, "srq_limit is {}, and max_wr is only {}", limit, size);
  }
  if (resizes) {
    const auto address = call.request<std::uint64_t>(sizeof request);
    check_srq_size(resources.context.adapter(), size);
    srq.resize(size);
    call.respond_at(address, bytes_of(srq.ring().mapping()));
  }
  srq.limit = limit;
}

void query_srq(Resources& resources, Call& call) {
  const SharedReceiveQueue& srq =
      existing(resources.srqs, call.request<ib_uverbs_query_srq>().srq_handle, "the SRQ");
  call.respond(ib_uverbs_query_srq_resp{
      .max_wr = srq.ring().capacity(), .max_sge = srq.max_buffers(), .srq_limit = srq.limit});
}

void destroy_srq(Resources& resources, Call& call) {
  const std::uint32_t handle = call.request<ib_uverbs_destroy_srq>().srq_handle;
  SharedReceiveQueue& srq = existing(resources.srqs, handle, "the SRQ");
  if (srq.users > 0) refuse(std::errc::device_or_resource_busy, "a QP still uses the SRQ");
  call.respond(ib_uverbs_destroy_srq_resp{.events_reported = srq.async_events.settle()});
  resources.srqs.erase(handle);
}

}  // namespace

std::span<const Command> queue_commands() {
  constexpr std::size_t srq_response = sizeof(ib_uverbs_create_srq_resp) + sizeof(SrqMapping);
  static constexpr auto commands = std::to_array<Command>({
      {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, "ibv_create_comp_channel",
       sizeof(ib_uverbs_create_comp_channel_resp), create_channel},
      {IB_USER_VERBS_CMD_CREATE_CQ, "ibv_create_cq",
       sizeof(ib_uverbs_create_cq_resp) + sizeof(MappingInfo), create_cq},
      {extended | IB_USER_VERBS_EX_CMD_CREATE_CQ, "ibv_create_cq",
       sizeof(ib_uverbs_ex_create_cq_resp) + sizeof(MappingInfo), create_cq_extended},
      {IB_USER_VERBS_CMD_RESIZE_CQ, "ibv_resize_cq",
       sizeof(ib_uverbs_resize_cq_resp) + sizeof(MappingInfo), resize_cq},
      {IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, "ibv_req_notify_cq", 0, arm_cq},
      {IB_USER_VERBS_CMD_DESTROY_CQ, "ibv_destroy_cq", sizeof(ib_uverbs_destroy_cq_resp),
       destroy_cq},
      {IB_USER_VERBS_CMD_CREATE_SRQ, "ibv_create_srq", srq_response,
       create_srq<ib_uverbs_create_srq>},
      {IB_USER_VERBS_CMD_CREATE_XSRQ, "ibv_create_srq", srq_response,
       create_srq<ib_uverbs_create_xsrq>},
      {IB_USER_VERBS_CMD_MODIFY_SRQ, "ibv_modify_srq", 0, modify_srq},
      {IB_USER_VERBS_CMD_QUERY_SRQ, "ibv_query_srq", sizeof(ib_uverbs_query_srq_resp), query_srq},
      {IB_USER_VERBS_CMD_DESTROY_SRQ, "ibv_destroy_srq", sizeof(ib_uverbs_destroy_srq_resp),
       destroy_srq},
  });
  return commands;
}

}  // namespace ibtwin::host::verbs
