// How much a device offers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ibtwin::host::verbs {

enum class Limit : std::uint8_t {
  // These count a device's objects, over all its contexts.
  pd,
  mr,
  mw,
  ah,
  cq,
  srq,
  qp,
  // These bound one object.
  mr_size,
  cqe,
  srq_wr,
  qp_wr,
  sge,
  inline_data,
  rd_atom,
  message_size,
};

struct LimitInfo {
  /// As ibv_devinfo prints it.
  std::string_view name;
  std::uint64_t value;
};

/// In the order of Limit. A fault may lower them.
inline constexpr auto limits = std::to_array<LimitInfo>({
    {"max_pd", 65'536},
    {"max_mr", 1U << 20U},
    {"max_mw", 1U << 20U},
    {"max_ah", 1U << 20U},
    {"max_cq", 65'536},
    {"max_srq", 65'536},
    {"max_qp", 65'536},
    {"max_mr_size", std::uint64_t{1} << 47U},
    {"max_cqe", 4'194'303},
    {"max_srq_wr", 32'767},
    {"max_qp_wr", 32'768},
    {"max_sge", 30},
    // What is left of a send queue entry of 1 KiB.
    {"max_inline_data", 816},
    {"max_qp_rd_atom", 16},
    {"max_msg_sz", 1U << 30U},
});

constexpr const LimitInfo& info(Limit limit) { return limits.at(static_cast<std::size_t>(limit)); }

/// Each takes one of the simulator's descriptors.
inline constexpr std::size_t max_channels_a_context = 1024;

}  // namespace ibtwin::host::verbs
