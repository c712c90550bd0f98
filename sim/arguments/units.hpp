// Numbers as people type them, with or without a unit.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ibtwin {

/// Decimal, hexadecimal after 0x, or an amount with a unit that comes out whole.
std::optional<std::uint64_t> integer_in(std::string_view text);
/// With k, M, G or T for powers of 1000, or Ki, Mi, Gi or Ti for those of 1024. A B may follow.
std::optional<double> amount_in(std::string_view text);
/// With ns, us, ms, s, m, min or h. Without a unit it is in seconds already.
std::optional<double> seconds_in(std::string_view text);

}  // namespace ibtwin
