#include "sim/host/verbs/abi.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

namespace ibtwin::host::verbs {
namespace {

std::string flag_names(std::uint32_t flags, std::string_view prefix,
                       std::span<const std::string_view> names) {
  std::string text;
  for (unsigned bit = 0; bit < 32; ++bit) {
    if ((flags >> bit & 1U) == 0) continue;
    if (!text.empty()) text += " | ";
    text += bit < names.size() ? fmt::format("{}{}", prefix, names[bit])
                               : fmt::format("{:#x}", 1U << bit);
  }
  return text;
}

}  // namespace

std::string_view name(QpState state) {
  constexpr std::array names{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
  return names.at(raw(state));
}

std::string_view name(wire::Service service) {
  if (service == wire::Service::rc) return "RC";
  return service == wire::Service::uc ? "UC" : "UD";
}

std::string_view name(Status status) {
  switch (status) {
    case Status::success: return "IBV_WC_SUCCESS";
    case Status::local_length_error: return "IBV_WC_LOC_LEN_ERR";
    case Status::local_qp_operation_error: return "IBV_WC_LOC_QP_OP_ERR";
    case Status::local_protection_error: return "IBV_WC_LOC_PROT_ERR";
    case Status::flushed: return "IBV_WC_WR_FLUSH_ERR";
    case Status::window_bind_error: return "IBV_WC_MW_BIND_ERR";
    case Status::bad_response: return "IBV_WC_BAD_RESP_ERR";
    case Status::remote_invalid_request: return "IBV_WC_REM_INV_REQ_ERR";
    case Status::remote_access_error: return "IBV_WC_REM_ACCESS_ERR";
    case Status::remote_operation_error: return "IBV_WC_REM_OP_ERR";
    case Status::retry_exceeded: return "IBV_WC_RETRY_EXC_ERR";
    case Status::rnr_retry_exceeded: return "IBV_WC_RNR_RETRY_EXC_ERR";
  }
  return "";
}

std::string_view name(Opcode opcode) {
  constexpr std::array names{
      "IBV_WR_RDMA_WRITE",           "IBV_WR_RDMA_WRITE_WITH_IMM", "IBV_WR_SEND",
      "IBV_WR_SEND_WITH_IMM",        "IBV_WR_RDMA_READ",           "IBV_WR_ATOMIC_CMP_AND_SWP",
      "IBV_WR_ATOMIC_FETCH_AND_ADD", "IBV_WR_LOCAL_INV",           "IBV_WR_BIND_MW",
      "IBV_WR_SEND_WITH_INV"};
  return raw(opcode) < names.size() ? names[raw(opcode)] : "work request";
}

std::string access_names(std::uint32_t flags) {
  static constexpr auto names =
      std::to_array<std::string_view>({"LOCAL_WRITE", "REMOTE_WRITE", "REMOTE_READ",
                                       "REMOTE_ATOMIC", "MW_BIND", "ZERO_BASED", "ON_DEMAND"});
  return flag_names(flags, "IBV_ACCESS_", names);
}

std::string attribute_names(std::uint32_t mask) {
  static constexpr auto names = std::to_array<std::string_view>({"STATE",
                                                                 "CUR_STATE",
                                                                 "EN_SQD_ASYNC_NOTIFY",
                                                                 "ACCESS_FLAGS",
                                                                 "PKEY_INDEX",
                                                                 "PORT",
                                                                 "QKEY",
                                                                 "AV",
                                                                 "PATH_MTU",
                                                                 "TIMEOUT",
                                                                 "RETRY_CNT",
                                                                 "RNR_RETRY",
                                                                 "RQ_PSN",
                                                                 "MAX_QP_RD_ATOMIC",
                                                                 "ALT_PATH",
                                                                 "MIN_RNR_TIMER",
                                                                 "SQ_PSN",
                                                                 "MAX_DEST_RD_ATOMIC",
                                                                 "PATH_MIG_STATE",
                                                                 "CAP",
                                                                 "DEST_QPN"});
  return flag_names(mask, "IBV_QP_", names);
}

}  // namespace ibtwin::host::verbs
