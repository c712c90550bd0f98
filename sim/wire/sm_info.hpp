// SMInfo (IBA vol. 1, 14.2.5.13).
#pragma once

#include "sim/wire/smp.hpp"

namespace ibtwin::wire {

enum class SmState : std::uint8_t { not_active = 0, discovering = 1, standby = 2, master = 3 };

namespace sm_info {
inline constexpr Field<Guid> guid{.bit = 0, .width = 64};
inline constexpr Field<std::uint64_t> sm_key{.bit = 64, .width = 64};
inline constexpr Field<std::uint32_t> activity{.bit = 128, .width = 32};
inline constexpr Field<unsigned> priority{.bit = 160, .width = 4};
inline constexpr Field<SmState> state{.bit = 164, .width = 4};
}  // namespace sm_info

}  // namespace ibtwin::wire
