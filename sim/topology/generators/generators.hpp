// Fabrics of well-known shapes, made from a few numbers.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

/// Values as a user types them: whole numbers, and for "rate" a text such as "4xEDR".
using Parameters = std::map<std::string, std::string>;

inline constexpr std::string_view rate_parameter = "rate";
inline constexpr Rate default_generated_rate{.width = Width::x4, .speed = Speed::hdr};

struct Parameter {
  std::string_view name;
  std::uint64_t default_value = 0;
  std::uint64_t min = 0;
  std::uint64_t max = 0;
  std::string_view help;
};

struct Generator {
  std::string_view name;
  std::string_view help;
  /// All but "rate", which every generator takes.
  std::vector<Parameter> parameters;
};

std::span<const Generator> generators();
/// Null if there is none. In names of generators and parameters, - and _ are alike.
const Generator* find_generator(std::string_view name);

/// The same arguments give the same topology on every machine. Throws Error with the cause.
Topology generate(std::string_view name, const Parameters& parameters = {});

/// Reads "leaves=4,spines=2".
Parameters parse_parameters(std::string_view text);

}  // namespace ibtwin::topology
