// The reliable multi-packet protocol's header (IBA vol. 1, 13.6.2).
#pragma once

#include "sim/wire/mad.hpp"

namespace ibtwin::wire::rmpp {

enum class Type : std::uint8_t { data = 1, ack = 2, stop = 3, abort = 4 };

enum class Status : std::uint8_t {
  ok = 0,
  resources_exhausted = 1,
  too_long = 118,
  bad_segment = 120,
  bad_type = 121,
  window_too_small = 122,
  segment_too_big = 123,
  bad_status = 124,
  bad_version = 125,
  unspecified = 127,
};

/// Where the RMPP header ends. PayloadLength counts from here, so it includes the class header.
inline constexpr std::size_t header_end = 36;
inline constexpr std::size_t payload_size = Mad::size - header_end;

inline constexpr Field<unsigned> version{.bit = 192, .width = 8};
inline constexpr Field<Type> type{.bit = 200, .width = 8};
inline constexpr Field<unsigned> flags{.bit = 213, .width = 3};
inline constexpr Field<bool> last{.bit = 213, .width = 1};
inline constexpr Field<bool> first{.bit = 214, .width = 1};
inline constexpr Field<bool> active{.bit = 215, .width = 1};
inline constexpr Field<Status> status{.bit = 216, .width = 8};
inline constexpr Field<std::uint32_t> segment{.bit = 224, .width = 32};
inline constexpr Field<std::uint32_t> payload_length{.bit = 256, .width = 32};
inline constexpr Field<std::uint32_t> new_window{.bit = 256, .width = 32};

/// The bytes that every segment of the class repeats; just the MAD header without RMPP.
constexpr std::size_t class_header_size(MgmtClass kind) {
  switch (kind) {
    case MgmtClass::administration: return 56;
    case MgmtClass::device:
    case MgmtClass::device_administration:
    case MgmtClass::boot: return 64;
    default: return has_oui(kind) ? 40 : mad::header_size;
  }
}

constexpr bool is_used_by(MgmtClass kind) { return class_header_size(kind) > mad::header_size; }

constexpr std::size_t data_size(const Mad& packet) {
  return Mad::size - class_header_size(packet.get(mad::mgmt_class));
}

/// The packet with its data zeroed.
constexpr Mad headers_of(Mad packet) {
  std::fill(packet.bytes.end() - data_size(packet), packet.bytes.end(), 0);
  return packet;
}

constexpr bool is_active(const Mad& packet) {
  return is_used_by(packet.get(mad::mgmt_class)) && packet.get(active);
}

}  // namespace ibtwin::wire::rmpp
