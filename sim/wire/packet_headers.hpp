// The headers of data packets (IBA vol. 1, 5.2 and 9.2 to 9.5).
#pragma once

#include <chrono>
#include <cstdint>

#include "sim/wire/field.hpp"
#include "sim/wire/ids.hpp"

namespace ibtwin::wire {

/// A packet sequence number. It has 24 bits and wraps around.
enum class Psn : std::uint32_t {};
inline constexpr std::uint32_t psn_mask = 0xff'ffff;
inline constexpr std::uint32_t qp_number_mask = 0xff'ffff;

constexpr Psn operator+(Psn psn, std::uint32_t count) { return Psn{(raw(psn) + count) & psn_mask}; }
constexpr Psn previous(Psn psn) { return psn + psn_mask; }
/// How far `later` is ahead, counting forwards.
constexpr std::uint32_t operator-(Psn later, Psn earlier) {
  return (raw(later) - raw(earlier)) & psn_mask;
}
/// The half of the numbers that ends just before `expected` counts as duplicates (9.7.1).
constexpr bool is_duplicate(Psn psn, Psn expected) { return psn - expected > psn_mask / 2; }

/// The values are the upper three bits of the opcode.
enum class Service : std::uint8_t { rc = 0x00, uc = 0x20, ud = 0x60 };

enum class Operation : std::uint8_t {
  send,
  rdma_write,
  read_request,
  compare_swap,
  fetch_add,
  read_response,
  acknowledge,
  atomic_acknowledge,
};

constexpr bool is_response(Operation operation) { return operation >= Operation::read_response; }
constexpr bool is_atomic(Operation operation) {
  return operation == Operation::compare_swap || operation == Operation::fetch_add;
}

/// What the last packet of a message carries besides its payload.
enum class Trailer : std::uint8_t { none, immediate, invalidate };

/// A packet's place in its message. A message of one packet has both set.
struct Position {
  bool is_first = true;
  bool is_last = true;
};

/// The AETH's verdict (9.7.5.2). An RNR NAK has the timer in its lower five bits.
enum class Syndrome : std::uint8_t {
  /// With the credit count that stands for "no end-to-end credits".
  ack = 0x1f,
  rnr_nak = 0x20,
  sequence_error = 0x60,
  invalid_request = 0x61,
  remote_access_error = 0x62,
  remote_operational_error = 0x63,
};

constexpr Syndrome rnr_nak(unsigned timer) { return static_cast<Syndrome>(0x20U | timer); }
constexpr bool is_rnr_nak(Syndrome syndrome) { return (raw(syndrome) & 0xe0U) == 0x20; }
/// The wait that an RNR NAK asks for (table 45): 10, 20, 30, 40, 60, 80 us and so on, 0 last.
constexpr std::chrono::microseconds rnr_wait(Syndrome nak) {
  const unsigned code = (raw(nak) + 31U) % 32U + 1U;
  return std::chrono::microseconds((code > 1 && code % 2 == 1 ? 15U : 10U) << (code / 2));
}

/// The fields of the BTH and of the headers after it, but for those that address a QP.
struct TransportHeaders {
  Service service = Service::rc;
  Operation operation = Operation::send;
  Trailer trailer = Trailer::none;
  bool is_solicited = false;
  Psn psn{};
  /// The immediate data or the R_Key to invalidate.
  std::uint32_t trailer_value = 0;

  // RETH and AtomicETH
  std::uint32_t r_key = 0;
  std::uint32_t dma_length = 0;
  std::uint64_t address = 0;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;

  // AETH and AtomicAckETH
  Syndrome syndrome = Syndrome::ack;
  std::uint32_t msn = 0;
  std::uint64_t original = 0;

  [[nodiscard]] std::uint8_t opcode(Position position) const;
  [[nodiscard]] constexpr bool has_reth(Position position) const {
    return operation == Operation::read_request ||
           (operation == Operation::rdma_write && position.is_first);
  }
  [[nodiscard]] constexpr bool has_aeth(Position position) const {
    return is_response(operation) && (position.is_first || position.is_last);
  }
  [[nodiscard]] constexpr bool has_trailer(Position position) const {
    return trailer != Trailer::none && position.is_last;
  }
  /// The bytes between the BTH and the payload.
  [[nodiscard]] unsigned extension_size(Position position) const;
};

namespace lrh {
using Header = Block<8>;
enum class Next : std::uint8_t { bth = 2, grh = 3 };
inline constexpr Field<unsigned> lane{.bit = 0, .width = 4};
inline constexpr Field<unsigned> sl{.bit = 8, .width = 4};
inline constexpr Field<Next> next_header{.bit = 14, .width = 2};
inline constexpr Field<Lid> destination{.bit = 16, .width = 16};
inline constexpr Field<unsigned> words{.bit = 37, .width = 11};
inline constexpr Field<Lid> source{.bit = 48, .width = 16};
}  // namespace lrh

namespace grh {
using Header = Block<40>;
inline constexpr unsigned version_6 = 6;
inline constexpr unsigned bth_follows = 0x1b;
inline constexpr Field<unsigned> version{.bit = 0, .width = 4};
inline constexpr Field<unsigned> traffic_class{.bit = 4, .width = 8};
inline constexpr Field<std::uint32_t> flow_label{.bit = 12, .width = 20};
inline constexpr Field<unsigned> payload_length{.bit = 32, .width = 16};
inline constexpr Field<unsigned> next_header{.bit = 48, .width = 8};
inline constexpr Field<unsigned> hop_limit{.bit = 56, .width = 8};
inline constexpr Field<std::uint64_t> source_prefix{.bit = 64, .width = 64};
inline constexpr Field<Guid> source_guid{.bit = 128, .width = 64};
inline constexpr Field<std::uint64_t> destination_prefix{.bit = 192, .width = 64};
inline constexpr Field<Guid> destination_guid{.bit = 256, .width = 64};
}  // namespace grh

namespace bth {
using Header = Block<12>;
inline constexpr Field<std::uint8_t> opcode{.bit = 0, .width = 8};
inline constexpr Field<bool> solicited{.bit = 8, .width = 1};
inline constexpr Field<unsigned> pad_count{.bit = 10, .width = 2};
inline constexpr Field<PKey> p_key{.bit = 16, .width = 16};
inline constexpr Field<QpNumber> destination_qp{.bit = 40, .width = 24};
inline constexpr Field<bool> ack_request{.bit = 64, .width = 1};
inline constexpr Field<Psn> psn{.bit = 72, .width = 24};
}  // namespace bth

namespace deth {
using Header = Block<8>;
inline constexpr Field<std::uint32_t> q_key{.bit = 0, .width = 32};
inline constexpr Field<QpNumber> source_qp{.bit = 40, .width = 24};
}  // namespace deth

namespace reth {
using Header = Block<16>;
inline constexpr Field<std::uint64_t> address{.bit = 0, .width = 64};
inline constexpr Field<std::uint32_t> r_key{.bit = 64, .width = 32};
inline constexpr Field<std::uint32_t> dma_length{.bit = 96, .width = 32};
}  // namespace reth

namespace atomic_eth {
using Header = Block<28>;
inline constexpr Field<std::uint64_t> address{.bit = 0, .width = 64};
inline constexpr Field<std::uint32_t> r_key{.bit = 64, .width = 32};
inline constexpr Field<std::uint64_t> swap_or_add{.bit = 96, .width = 64};
inline constexpr Field<std::uint64_t> compare{.bit = 160, .width = 64};
}  // namespace atomic_eth

namespace aeth {
using Header = Block<4>;
inline constexpr Field<Syndrome> syndrome{.bit = 0, .width = 8};
inline constexpr Field<std::uint32_t> msn{.bit = 8, .width = 24};
}  // namespace aeth

inline constexpr unsigned atomic_size = 8;
inline constexpr unsigned trailer_size = 4;
inline constexpr unsigned icrc_size = 4;

}  // namespace ibtwin::wire
