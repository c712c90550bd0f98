// The identifiers of InfiniBand, as types that do not convert into each other.
#pragma once

#include <cstdint>
#include <type_traits>

namespace ibtwin {

enum class Lid : std::uint16_t { none = 0, first_multicast = 0xc000, permissive = 0xffff };
enum class Guid : std::uint64_t { none = 0 };
enum class PortNumber : std::uint8_t { management = 0, none = 0xff };
enum class PKey : std::uint16_t { none = 0, full_default = 0xffff };
enum class QpNumber : std::uint32_t { smi = 0, gsi = 1 };
enum class NodeType : std::uint8_t { adapter = 1, switch_node = 2, router = 3 };

inline constexpr unsigned max_ports = 254;
inline constexpr unsigned max_lmc = 7;
inline constexpr std::uint64_t default_subnet_prefix = 0xfe80'0000'0000'0000;
inline constexpr std::uint32_t gsi_q_key = 0x8001'0000;

struct Gid {
  std::uint64_t prefix = 0;
  Guid guid = Guid::none;

  bool operator==(const Gid&) const = default;
};

/// The number inside an identifier or enumerator.
template <class Enum>
  requires std::is_enum_v<Enum>
constexpr auto raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

constexpr PortNumber port_number(unsigned number) { return static_cast<PortNumber>(number); }

constexpr bool is_unicast(Lid lid) { return lid != Lid::none && lid < Lid::first_multicast; }
constexpr bool is_multicast(Lid lid) {
  return lid >= Lid::first_multicast && lid != Lid::permissive;
}

constexpr unsigned partition_of(PKey key) { return raw(key) & 0x7fffU; }
constexpr bool is_full_member(PKey key) { return (raw(key) & 0x8000U) != 0; }

}  // namespace ibtwin
