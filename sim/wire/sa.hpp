// Subnet administration MADs (IBA vol. 1, 15.2.1) and what their records have in common.
#pragma once

#include <span>

#include "sim/wire/mad.hpp"

namespace ibtwin::wire::sa {

/// Room for any record.
using Record = Block<200>;

inline constexpr unsigned class_version = 2;
inline constexpr std::size_t data_offset = 56;
inline constexpr Field<std::uint64_t> sm_key{.bit = 288, .width = 64};
/// The distance between a table's records, in units of eight bytes.
inline constexpr Field<unsigned> attribute_offset{.bit = 352, .width = 16};
inline constexpr Field<std::uint64_t> component_mask{.bit = 384, .width = 64};

inline constexpr Method get_trace_table{0x13};
inline constexpr Method get_multi{0x14};
inline constexpr Method remove{0x15};

inline constexpr Status no_resources{0x0100};
inline constexpr Status request_invalid{0x0200};
inline constexpr Status no_records{0x0300};
inline constexpr Status too_many_records{0x0400};
inline constexpr Status invalid_gid{0x0500};
inline constexpr Status insufficient_components{0x0600};
inline constexpr Status denied{0x0700};

struct Layout {
  Attribute attribute{};
  /// In bytes, with the padding that it has in a table.
  std::size_t size = 0;
  /// The widths in bits of the fields that the component mask counts, from the record's start.
  std::span<const std::uint16_t> components;
};

struct GidField {
  unsigned bit = 0;

  [[nodiscard]] constexpr Field<std::uint64_t> prefix() const { return {.bit = bit, .width = 64}; }
  [[nodiscard]] constexpr Field<Guid> guid() const { return {.bit = bit + 64, .width = 64}; }
};

constexpr Gid get_gid(const Record& record, GidField field) {
  return {.prefix = record.get(field.prefix()), .guid = record.get(field.guid())};
}

constexpr void set_gid(Record& record, GidField field, const Gid& gid) {
  record.set(field.prefix(), gid.prefix);
  record.set(field.guid(), gid.guid);
}

constexpr bool is_multicast(const Gid& gid) { return gid.prefix >> 56U == 0xff; }

enum class Selector : std::uint8_t { greater = 0, less = 1, exactly = 2, best = 3 };

/// An MTU, rate or packet lifetime, with the selector that comes before it.
struct SelectedField {
  unsigned bit = 0;

  [[nodiscard]] constexpr Field<Selector> selector() const { return {.bit = bit, .width = 2}; }
  [[nodiscard]] constexpr Field<unsigned> value() const { return {.bit = bit + 2, .width = 6}; }
};

constexpr void set_exactly(Record& record, SelectedField field, unsigned value) {
  record.set(field.selector(), Selector::exactly);
  record.set(field.value(), value);
}

/// A field of an attribute that lies `offset` bytes into a record.
template <class T>
constexpr Field<T> within(std::size_t offset, Field<T> field) {
  return {.bit = static_cast<unsigned>(offset * 8 + field.bit), .width = field.width};
}

namespace class_port_info {
inline constexpr Layout layout{.attribute = Attribute::class_port_info, .size = 72};
inline constexpr Field<QpNumber> redirect_qp{.bit = 264, .width = 24};
inline constexpr Field<std::uint32_t> redirect_q_key{.bit = 288, .width = 32};
inline constexpr Field<std::uint32_t> trap_q_key{.bit = 544, .width = 32};

inline constexpr unsigned has_notices = 0x2;
inline constexpr unsigned has_multicast = 0x200;
inline constexpr unsigned has_multi_path = 0x400;
inline constexpr unsigned has_capability_match = 0x2000;
// The second mask.
inline constexpr unsigned has_multicast_top = 0x8;
inline constexpr unsigned has_alias_guids = 0x20;
inline constexpr unsigned has_full_port_info = 0x40;
inline constexpr unsigned has_extended_speeds = 0x80;
inline constexpr unsigned has_multicast_services = 0x100;
inline constexpr unsigned has_capability2_match = 0x400;
inline constexpr unsigned has_send_only_full_members = 0x1000;
inline constexpr unsigned has_width_2x = 0x2000;
inline constexpr unsigned has_hdr = 0x8000;
}  // namespace class_port_info

}  // namespace ibtwin::wire::sa
