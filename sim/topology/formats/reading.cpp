#include "sim/topology/formats/reading.hpp"

#include <fmt/format.h>

namespace ibtwin::topology {

std::string Place::text() const { return fmt::format("{}:{}", file, line); }

std::string Place::seen_from(Place here) const {
  return file == here.file ? fmt::format("line {}", line) : text();
}

PlacedError::PlacedError(Place place, std::string_view cause)
    : Error(fmt::format("{}: {}", place.text(), cause)) {}

void warn(const ReadOptions& options, Place place, std::string_view text) {
  if (options.warn) options.warn(fmt::format("{}: {}", place.text(), text));
}

void refuse_unless_partial(const ReadOptions& options, Place place, std::string_view cause,
                           std::string_view left_out) {
  if (!options.partial) {
    throw PlacedError(place, fmt::format("{}; --partial loads the consistent part", cause));
  }
  warn(options, place, fmt::format("{}; left out {}", cause, left_out));
}

std::string counted(std::size_t count, std::string_view noun) {
  const bool takes_es = noun.ends_with("ch") || noun.ends_with('s');
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : takes_es ? "es" : "s");
}

}  // namespace ibtwin::topology
