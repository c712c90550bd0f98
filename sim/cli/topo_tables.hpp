// The results of `ibtwin topo diff` and `ibtwin topo check`, for people.
#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace ibtwin::cli {

// Each table ends after `limit` rows.
std::string indented_table(const nlohmann::ordered_json& rows, std::size_t limit);
std::string diff_as_text(const nlohmann::ordered_json& diff, std::size_t limit);
std::string check_as_text(const nlohmann::ordered_json& check, std::size_t limit);

}  // namespace ibtwin::cli
