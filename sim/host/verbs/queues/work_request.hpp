// Work requests, copied out of the queues that the rxe provider fills.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>

#include "sim/host/verbs/abi.hpp"
#include "sim/host/verbs/client.hpp"

namespace ibtwin::host::verbs {

/// libibverbs' struct ibv_sge.
struct Buffer {
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  std::uint32_t l_key = 0;
};

using ScatterList = boost::container::small_vector<Buffer, 2>;

struct WindowBinding {
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  std::uint32_t region_key = 0;
  std::uint32_t window_key = 0;
  std::uint32_t new_key = 0;
  std::uint32_t access = 0;
};

/// The start of Linux's struct rxe_send_wqe. Its own header cannot be used: in C++ the flexible
/// arrays there get other offsets than in C.
struct SendEntry {
  struct Rdma {
    std::uint64_t address;
    std::uint32_t r_key;
  };
  struct Atomic {
    std::uint64_t address;
    std::uint64_t compare_or_add;
    std::uint64_t swap;
    std::uint32_t r_key;
  };
  struct Datagram {
    std::uint32_t qp;
    std::uint32_t q_key;
    std::uint32_t unused;
    std::uint32_t address_handle;
  };

  std::uint64_t id = 0;
  std::uint32_t unused = 0;
  Opcode opcode{};
  std::uint32_t flags = 0;
  /// Immediate data in network order, or an R_Key to invalidate.
  std::uint32_t trailer = 0;
  union {
    WindowBinding binding{};
    Rdma rdma;
    Atomic atomic;
    Datagram datagram;
  };
};

/// Linux's struct rxe_dma_info. The buffers or the inline data follow it.
struct DataHeader {
  std::uint32_t length = 0;
  std::uint32_t remaining = 0;
  std::uint32_t current_buffer = 0;
  std::uint32_t buffer_count = 0;
  std::uint64_t unused = 0;
};

inline constexpr std::size_t send_data_offset = 184;
inline constexpr std::size_t send_entry_size = send_data_offset + sizeof(DataHeader);
inline constexpr std::size_t receive_data_offset = 16;
inline constexpr std::size_t receive_entry_size = receive_data_offset + sizeof(DataHeader);

struct SendRequest {
  SendEntry entry;
  /// A request has at most one of these two.
  ScatterList buffers;
  boost::container::small_vector<std::uint8_t, 64> inline_data;
  std::uint64_t length = 0;
  /// False if it claims more data than its slot holds, which the provider never does.
  bool is_intact = true;
};

struct ReceiveRequest {
  std::uint64_t id = 0;
  ScatterList buffers;
  std::uint64_t length = 0;
  bool is_intact = true;
};

/// Each reads any byte of the slot once at most, since the program may be changing it.
void decode(Bytes slot, SendRequest& request);
void decode(Bytes slot, ReceiveRequest& request);

}  // namespace ibtwin::host::verbs
