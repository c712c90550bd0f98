// What all readers share: their options, and the file and line for an error.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

struct File {
  std::string name;
  /// Unpacked, but still in whatever encoding they were saved.
  std::string bytes;
};

struct ReadOptions {
  /// Leave out what an incomplete file does not describe in full, in place of refusing it.
  bool partial = false;
  /// Is told what was left out or assumed, as "FILE:LINE: text".
  std::function<void(const std::string&)> warn;
  /// Gives the file that an `include` line of file `from` names, or throws Error.
  std::function<File(const std::string& name, std::string_view from)> include;
  /// Gives ibdm's system definitions (.ibnl files) for the design in file `from`. Of two that
  /// define one system, the first counts.
  std::function<std::vector<File>(std::string_view from)> system_definitions;
};

struct Place {
  std::string_view file;
  std::size_t line = 1;

  /// "FILE:LINE"
  [[nodiscard]] std::string text() const;
  /// For a message that is already about `here`: "line 7", or "FILE:7".
  [[nodiscard]] std::string seen_from(Place here) const;
};

/// Its text begins with "FILE:LINE: ".
class PlacedError : public Error {
 public:
  PlacedError(Place place, std::string_view cause);
};

/// Calls `work`, and gives a place to any Error that has none yet.
template <class Work>
decltype(auto) blaming(Place place, Work&& work) {
  try {
    return work();
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    throw PlacedError(place, error.what());
  }
}

void warn(const ReadOptions& options, Place place, std::string_view text);
/// Refuses the file, or with `partial` warns that `left_out` is left out.
void refuse_unless_partial(const ReadOptions& options, Place place, std::string_view cause,
                           std::string_view left_out);

/// "1 cable", "2 cables"
std::string counted(std::size_t count, std::string_view noun);

}  // namespace ibtwin::topology
