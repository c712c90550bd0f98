// Attaching QPs to multicast groups.
#include "sim/host/verbs/commands/commands.hpp"

namespace ibtwin::host::verbs {
namespace {

/// Linux's struct ib_uverbs_attach_mcast, which detaching shares.
struct GroupRequest {
  std::array<std::uint8_t, 16> gid;
  std::uint32_t qp_handle;
  Lid lid;
  std::uint16_t reserved;

  [[nodiscard]] Gid group() const {
    const auto bytes = wire::Block<16>::from(gid);
    return {.prefix = bytes.get_bits({.bit = 0, .width = 64}),
            .guid = Guid{bytes.get_bits({.bit = 64, .width = 64})}};
  }
};
static_assert(sizeof(GroupRequest) == sizeof(ib_uverbs_attach_mcast));

void attach_to_group(Resources& resources, Call& call) {
  const auto request = call.request<GroupRequest>();
  QueuePair& qp = existing(resources.qps, request.qp_handle, "the QP");
  qp.adapter().groups.attach(qp, request.group(), request.lid);
}

void detach_from_group(Resources& resources, Call& call) {
  const auto request = call.request<GroupRequest>();
  const QueuePair& qp = existing(resources.qps, request.qp_handle, "the QP");
  qp.adapter().groups.detach(qp, request.group(), request.lid);
}

}  // namespace

std::span<const Command> multicast_commands() {
  static constexpr auto commands = std::to_array<Command>({
      {IB_USER_VERBS_CMD_ATTACH_MCAST, "ibv_attach_mcast", 0, attach_to_group},
      {IB_USER_VERBS_CMD_DETACH_MCAST, "ibv_detach_mcast", 0, detach_from_group},
  });
  return commands;
}

}  // namespace ibtwin::host::verbs
