// What librdmacm shares with Linux.
#pragma once

// Linux's header takes its socket addresses from libc's, if that comes first.
#include <netinet/in.h>
// clang-format off
#include <rdma/rdma_user_cm.h>
// clang-format on

#include <cstdint>

namespace ibtwin::host::cm {

enum class EventType : std::uint8_t {
  address_resolved = 0,
  address_error = 1,
  route_resolved = 2,
  route_error = 3,
  connect_request = 4,
  connect_response = 5,
  unreachable = 7,
  rejected = 8,
  established = 9,
  disconnected = 10,
  device_removal = 11,
  multicast_join = 12,
  multicast_error = 13,
  timewait_exit = 15,
};

enum class PortSpace : std::uint16_t {
  ipoib = RDMA_PS_IPOIB,
  tcp = RDMA_PS_TCP,
  udp = RDMA_PS_UDP,
  ib = RDMA_PS_IB,
};

/// As libibverbs numbers them.
enum class QpType : std::uint8_t { rc = 2, uc = 3, ud = 4 };

inline constexpr std::uint32_t udp_q_key = 0x0123'4567;

/// It is a miscellaneous device, whose minor number Linux chooses at boot.
inline constexpr unsigned device_major = 10;
inline constexpr unsigned device_minor = 121;

}  // namespace ibtwin::host::cm
