// A tool's output as it comes from a terminal: among prompts, banners and the tool's own warnings.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

/// Readers keep something for each line, so a file of tiny ones could ask for gigabytes.
inline constexpr std::size_t max_lines = 10'000'000;

/// Takes colours and the tools' warnings out of decoded text. Lines keep their numbers.
std::string clean_transcript(std::string text);
/// decode_text and clean_transcript.
std::string transcript_of(std::string bytes, std::string_view file_name);

/// Removes the first line from `text`, and gives it without blanks at its ends.
std::string_view take_line(std::string_view& text);

struct Line {
  Place place;
  /// Never empty, and without blanks at its ends.
  std::string_view text;
  /// The file ends within it, so it may have been cut off.
  bool is_unfinished = false;
};

struct LineFormat {
  /// For messages: "a port line".
  std::string_view expected;
  /// Whether a line is of this format, or was meant to be.
  std::function<bool(std::string_view)> claims;
  /// Gets those lines. It throws before it changes anything, with or without a place.
  std::function<void(const Line&)> read;
  /// If set, gets the lines that begin with #.
  std::function<void(std::string_view)> comment;
};

/// Lines that the format does not claim may stand before and after the ones it does. Between them,
/// only prompts and the tools' progress lines may.
void read_lines(std::string_view text, std::string_view file_name, const ReadOptions& options,
                const LineFormat& format);

}  // namespace ibtwin::topology
