// The constants that libibverbs shares with Linux, where Linux's own headers lack them.
#pragma once

#include <rdma/ib_user_verbs.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "sim/wire/packet_headers.hpp"

namespace ibtwin::host::verbs {

/// Version 1 would do for the rxe provider, but libmlx5 would then claim the device.
inline constexpr unsigned driver_abi_version = 2;

enum class QpState : std::uint8_t { reset, init, rtr, rts, sqd, sqe, error };

enum class Status : std::uint8_t {
  success = 0,
  local_length_error = 1,
  local_qp_operation_error = 2,
  local_protection_error = 4,
  flushed = 5,
  window_bind_error = 6,
  bad_response = 7,
  remote_invalid_request = 9,
  remote_access_error = 10,
  remote_operation_error = 11,
  retry_exceeded = 12,
  rnr_retry_exceeded = 13,
};

/// What a NAK that ends the connection gives the requester.
constexpr Status status_of(wire::Syndrome nak) {
  if (nak == wire::Syndrome::invalid_request) return Status::remote_invalid_request;
  return nak == wire::Syndrome::remote_access_error ? Status::remote_access_error
                                                    : Status::remote_operation_error;
}

enum class Event : std::uint8_t {
  cq_error = 0,
  qp_fatal = 1,
  qp_request_error = 2,
  qp_access_error = 3,
  communication_established = 4,
  send_queue_drained = 5,
  device_fatal = 8,
  port_active = 9,
  port_error = 10,
  lid_change = 11,
  p_key_change = 12,
  sm_change = 13,
  srq_limit_reached = 15,
  last_wqe_reached = 16,
  client_reregister = 17,
  gid_change = 18,
};

/// Of a work request.
enum class Opcode : std::uint32_t {
  rdma_write,
  rdma_write_with_immediate,
  send,
  send_with_immediate,
  rdma_read,
  compare_swap,
  fetch_add,
  local_invalidate,
  bind_window,
  send_with_invalidate,
};

/// Those of the send queue are in Linux's header.
inline constexpr std::uint32_t completed_receive = 128;
inline constexpr std::uint32_t completed_write_with_immediate = 129;

namespace completion_flag {
inline constexpr std::uint32_t grh = 1;
inline constexpr std::uint32_t with_immediate = 2;
inline constexpr std::uint32_t with_invalidate = 8;
}  // namespace completion_flag

namespace send_flag {
inline constexpr std::uint32_t fence = 1;
inline constexpr std::uint32_t signaled = 2;
inline constexpr std::uint32_t solicited = 4;
inline constexpr std::uint32_t inline_data = 8;
}  // namespace send_flag

namespace access {
inline constexpr std::uint32_t local_write = 1;
inline constexpr std::uint32_t remote_write = 2;
inline constexpr std::uint32_t remote_read = 4;
inline constexpr std::uint32_t remote_atomic = 8;
inline constexpr std::uint32_t bind_window = 16;
inline constexpr std::uint32_t zero_based = 32;
inline constexpr std::uint32_t on_demand = 64;
inline constexpr std::uint32_t huge_pages = 128;
/// A device may ignore these, as it does relaxed ordering.
inline constexpr std::uint32_t optional = 0x3ff0'0000;
}  // namespace access

/// The mask of ibv_modify_qp.
namespace qp_attribute {
inline constexpr std::uint32_t state = 1U << 0U;
inline constexpr std::uint32_t current_state = 1U << 1U;
inline constexpr std::uint32_t notify_drained = 1U << 2U;
inline constexpr std::uint32_t access_flags = 1U << 3U;
inline constexpr std::uint32_t p_key_index = 1U << 4U;
inline constexpr std::uint32_t port = 1U << 5U;
inline constexpr std::uint32_t q_key = 1U << 6U;
inline constexpr std::uint32_t address = 1U << 7U;
inline constexpr std::uint32_t path_mtu = 1U << 8U;
inline constexpr std::uint32_t timeout = 1U << 9U;
inline constexpr std::uint32_t retry_count = 1U << 10U;
inline constexpr std::uint32_t rnr_retry = 1U << 11U;
inline constexpr std::uint32_t receive_psn = 1U << 12U;
inline constexpr std::uint32_t max_reads = 1U << 13U;
inline constexpr std::uint32_t alternate_path = 1U << 14U;
inline constexpr std::uint32_t min_rnr_timer = 1U << 15U;
inline constexpr std::uint32_t send_psn = 1U << 16U;
inline constexpr std::uint32_t max_peer_reads = 1U << 17U;
inline constexpr std::uint32_t migration_state = 1U << 18U;
inline constexpr std::uint32_t peer = 1U << 20U;
}  // namespace qp_attribute

// These give the names of libibverbs, which are what users search for.
std::string_view name(QpState state);
std::string_view name(wire::Service service);
std::string_view name(Status status);
std::string_view name(Opcode opcode);
std::string access_names(std::uint32_t flags);
std::string attribute_names(std::uint32_t mask);

}  // namespace ibtwin::host::verbs
