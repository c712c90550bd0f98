// The attributes of Mellanox's class 0x0a that vendstat and ibdiagnet know.
#pragma once

#include "sim/wire/mad.hpp"

namespace ibtwin::wire {

using VendorData = Block<224>;

namespace vendor {
/// A key that nothing here checks lies between the header and the data.
inline constexpr std::size_t data_offset = 32;

inline constexpr Attribute general_info{0x0017};
inline constexpr Attribute config_space{0x0050};
inline constexpr Attribute counter_group_info{0x0090};
inline constexpr Attribute counter_group_config{0x0091};
}  // namespace vendor

namespace general_info {
inline constexpr Field<unsigned> revision{.bit = 0, .width = 16};
inline constexpr Field<unsigned> device_id{.bit = 16, .width = 16};
inline constexpr Field<std::uint32_t> uptime{.bit = 224, .width = 32};
/// Major, minor and patch follow each other here, and again in `wide_version`.
inline constexpr Field<unsigned> narrow_version{.bit = 264, .width = 8};
// The date's digits are decimal, one in every four bits.
inline constexpr Field<unsigned> month{.bit = 320, .width = 8};
inline constexpr Field<unsigned> day{.bit = 328, .width = 8};
inline constexpr Field<unsigned> year{.bit = 336, .width = 16};
inline constexpr Field<char> board_id{.bit = 384, .width = 8};
inline constexpr unsigned board_id_size = 16;
inline constexpr Field<unsigned> wide_version{.bit = 544, .width = 32};
}  // namespace general_info

namespace config_space {
inline constexpr unsigned max_records = 18;
/// The attribute modifier's mode in which each record has an address, a value and a mask.
inline constexpr unsigned masked_mode = 2;
inline constexpr Field<std::uint32_t> word{.bit = 0, .width = 32};

constexpr auto address(unsigned record) { return word[3 * record]; }
constexpr auto value(unsigned record) { return word[3 * record + 1]; }
constexpr auto mask(unsigned record) { return word[3 * record + 2]; }
}  // namespace config_space

namespace counter_group {
inline constexpr Field<unsigned> count{.bit = 24, .width = 8};
/// For each group: in the info, a mask of what it can count; in the config, the choice.
inline constexpr Field<std::uint32_t> choices{.bit = 32, .width = 32};
}  // namespace counter_group

}  // namespace ibtwin::wire
