// What an episode does to a fabric, as a value that can be drawn, shrunk and saved.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/arguments/arguments.hpp"
#include "sim/wire/names.hpp"

namespace ibtwin::explore {

/// Bring-up begins just before the SM starts, and `live` once it has brought the subnet up.
enum class Phase : std::uint8_t { bring_up, live };

/// The SMPs of one kind that are addressed to one node.
struct Smps {
  /// Its id.
  std::string node;
  wire::Attribute attribute{};
  wire::Method method{};

  auto operator<=>(const Smps&) const = default;
};

struct Step {
  Phase phase = Phase::live;
  /// Seconds from the start of the phase.
  double at = 0;
  /// If given, the step waits from then on for the `nth` of these, and holds that one back a
  /// little.
  std::optional<Smps> on;
  unsigned nth = 1;
  /// Lines for `ibtwin ctl`.
  std::vector<std::string> commands;
  /// Seconds until its faults are undone. Otherwise they last until the phase ends.
  std::optional<double> lasts;

  bool operator==(const Step&) const = default;
};

struct Schedule {
  /// For the chances of its faults.
  std::uint64_t seed = 0;
  std::vector<Step> steps;
};

Json to_json(const Smps& smps);
Json to_json(const Step& step);
/// Both throw Error.
Smps smps_from_json(const Json& object);
Step step_from_json(const Json& object);

/// One line for people.
std::string describe(const Step& step);
/// As one word of a command, whatever it holds.
std::string as_word(const std::string& text);

}  // namespace ibtwin::explore
