// The management datagram and its common header (IBA vol. 1, 13.4).
#pragma once

#include "sim/wire/field.hpp"
#include "sim/wire/ids.hpp"

namespace ibtwin::wire {

using Mad = Block<256>;

enum class MgmtClass : std::uint8_t {
  none = 0x00,
  subnet = 0x01,
  administration = 0x03,
  performance = 0x04,
  baseboard = 0x05,
  device = 0x06,
  communication = 0x07,
  vendor_09 = 0x09,
  vendor_0a = 0x0a,
  device_administration = 0x10,
  boot = 0x12,
  congestion = 0x21,
  first_with_oui = 0x30,
  last_with_oui = 0x4f,
  directed = 0x81,
};

enum class Method : std::uint8_t {
  get = 0x01,
  set = 0x02,
  send = 0x03,
  trap = 0x05,
  report = 0x06,
  trap_repress = 0x07,
  get_table = 0x12,
  get_response = 0x81,
  get_table_response = 0x92,
};

enum class Status : std::uint16_t {
  ok = 0x0000,
  bad_version = 0x0004,
  unsupported_method = 0x0008,
  unsupported_attribute = 0x000c,
  invalid_field = 0x001c,
};

/// Attribute ids mean something only within a class; each class's header names its own.
enum class Attribute : std::uint16_t { class_port_info = 0x0001, notice = 0x0002 };

namespace mad {
inline constexpr std::size_t header_size = 24;
inline constexpr Field<unsigned> base_version{.bit = 0, .width = 8};
inline constexpr Field<MgmtClass> mgmt_class{.bit = 8, .width = 8};
inline constexpr Field<unsigned> class_version{.bit = 16, .width = 8};
inline constexpr Field<Method> method{.bit = 24, .width = 8};
inline constexpr Field<bool> response_bit{.bit = 24, .width = 1};
inline constexpr Field<Status> status{.bit = 32, .width = 16};
inline constexpr Field<std::uint64_t> tid{.bit = 64, .width = 64};
inline constexpr Field<std::uint32_t> tid_high{.bit = 64, .width = 32};
inline constexpr Field<Attribute> attribute{.bit = 128, .width = 16};
inline constexpr Field<std::uint32_t> modifier{.bit = 160, .width = 32};
inline constexpr Field<std::uint32_t> oui{.bit = 296, .width = 24};
}  // namespace mad

namespace class_port_info {  // 13.4.8.1
inline constexpr Field<unsigned> base_version{.bit = 0, .width = 8};
inline constexpr Field<unsigned> class_version{.bit = 8, .width = 8};
inline constexpr Field<unsigned> capability_mask{.bit = 16, .width = 16};
inline constexpr Field<unsigned> capability_mask2{.bit = 32, .width = 27};
inline constexpr Field<unsigned> response_time{.bit = 59, .width = 5};
}  // namespace class_port_info

/// An empty MAD of class version 1.
constexpr Mad make_request(MgmtClass kind, Method method, Attribute attribute) {
  Mad request;
  request.set(mad::base_version, 1);
  request.set(mad::mgmt_class, kind);
  request.set(mad::class_version, 1);
  request.set(mad::method, method);
  request.set(mad::attribute, attribute);
  return request;
}

constexpr bool is_subnet_class(MgmtClass kind) {
  return kind == MgmtClass::subnet || kind == MgmtClass::directed;
}

constexpr bool has_oui(MgmtClass kind) {
  return kind >= MgmtClass::first_with_oui && kind <= MgmtClass::last_with_oui;
}

constexpr bool is_directed(const Mad& packet) {
  return packet.get(mad::mgmt_class) == MgmtClass::directed;
}

constexpr bool is_get_or_set(const Mad& packet) {
  return packet.get(mad::method) == Method::get || packet.get(mad::method) == Method::set;
}

constexpr bool is_response(const Mad& packet) {
  const bool baseboard_response =
      packet.get(mad::mgmt_class) == MgmtClass::baseboard && (packet.get(mad::modifier) & 1U) != 0;
  return packet.get(mad::response_bit) || packet.get(mad::method) == Method::trap_repress ||
         baseboard_response;
}

}  // namespace ibtwin::wire
