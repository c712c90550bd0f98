#include "sim/topology/formats/text/transcript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/formats/text/encoding.hpp"

namespace ibtwin::topology {
namespace {

/// The length of the escape sequence with which the text begins. It never passes a line's end.
std::size_t escape_length(std::string_view text) {
  const auto until = [&](auto is_final) {
    std::size_t size = 2;
    while (size < text.size() && text[size] != '\n') {
      if (is_final(text[size++])) break;
    }
    return size;
  };
  if (text.starts_with("\x1b[")) return until([](char byte) { return byte >= '@' && byte <= '~'; });
  if (text.starts_with("\x1b]")) return until([](char byte) { return byte == '\a'; });
  return 1;
}

constexpr std::string_view no_break_space = "\xc2\xa0";

/// A web page has no-break spaces for blanks anywhere. If all are within quotes, they are text.
bool is_from_web_page(std::string_view text) {
  if (text.find(no_break_space) == text.npos) return false;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const std::size_t first = line.find(no_break_space);
    if (first != line.npos &&
        (first < line.find('"') || line.rfind(no_break_space) > line.rfind('"')))
      return true;
  }
  return false;
}

/// Also turns the no-break spaces of web pages into blanks.
void remove_escapes(std::string& text) {
  const bool has_false_blanks = is_from_web_page(text);
  std::size_t kept = has_false_blanks ? 0 : text.find('\x1b');
  if (kept == std::string::npos) return;
  for (std::string_view rest = std::string_view(text).substr(kept); !rest.empty();) {
    if (rest[0] == '\x1b') {
      rest.remove_prefix(escape_length(rest));
    } else {
      const bool is_space = has_false_blanks && rest.starts_with(no_break_space);
      text[kept++] = is_space ? ' ' : rest[0];
      rest.remove_prefix(is_space ? no_break_space.size() : 1);
    }
  }
  text.resize(kept);
}

/// Where a warning of libibmad or libibnetdisc begins.
std::size_t find_warning(std::string_view text) {
  std::size_t first = std::string_view::npos;
  // Every warning contains one of these two strings, which are much quicker to search for.
  if (text.find(": [") == text.npos && text.find(".c:") == text.npos) return first;
  for (const std::string_view start : {"ibwarn: [", "src/query_smp.c:", "src/ibnetdisc.c:",
                                       "../libibnetdisc/", "./libibnetdisc/"}) {
    first = std::min(first, text.find(start));
  }
  return first;
}

/// A warning runs to the line's end. What merely looks like one in a description is followed by the
/// description's closing quote or brace, or lacks the colon after the function's name.
std::size_t warning_in_line(std::string_view line) {
  const std::size_t start = trim(line).starts_with('#') ? line.npos : find_warning(line);
  if (start == line.npos) return start;
  const std::string_view rest = line.substr(start);
  const bool is_enclosed = line.substr(0, start).find_first_of("\"{") != line.npos &&
                           rest.find_first_of("\"}") != line.npos;
  const bool is_whole = rest.find(rest.starts_with("ibwarn") ? ": " : "; ", 8) != line.npos;
  return is_whole && !is_enclosed ? start : line.npos;
}

/// With 2>&1, a warning lands wherever the output's buffer was flushed: mostly within a line.
std::string without_warnings(std::string_view text) {
  std::string clean;
  std::size_t owed_lines = 0;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const std::size_t warning = warning_in_line(line);
    const std::string_view before = line.substr(0, warning);
    if (warning == line.npos) {
      clean.append(line).append(std::exchange(owed_lines, 0), '\n');
    } else if (owed_lines == 0 && trim(before).empty()) {
      clean += '\n';
    } else {
      clean += before;
      ++owed_lines;
    }
  }
  return clean;
}

bool is_progress(std::string_view line) {
  const auto begins = [&](std::string_view start) { return Cursor(line).take(start); };
  const auto has = [&](std::string_view part) { return contains_in_any_case(line, part); };
  constexpr std::array starts{"DR path ", "ibwarn", "ibpanic", "-I-",     "-W-",     "-E-",
                              "warning:", "warn:",  "SubnGet", "[sudo] ", "--More--"};
  return std::ranges::any_of(starts, begins) || has(": iberror:") ||
         (has(".c:") && has("; ") && !has("\""));
}

/// "$ command", "user@host:~$ command", "[root@host ~]# command"
bool is_prompt(std::string_view line) {
  constexpr std::string_view signs = "$#%>";
  if (line.find('@') == line.npos && std::ranges::count(signs, line[0]) == 0) return false;
  const std::size_t sign = line.find_first_of(signs);
  if (sign == line.npos || (sign + 1 < line.size() && line[sign + 1] != ' ')) return false;
  const std::string_view before = line.substr(0, sign);
  const std::size_t at = before.find('@');
  if (at == line.npos || at == 0) return sign == 0;
  // A description may look like that too, but comes after a quote, a colon or a GUID.
  const std::string_view user = before.substr(0, at);
  return user.find_first_of("\"'{,:") == line.npos && !contains_in_any_case(user, "0x");
}

void read_line(const Line& line, const ReadOptions& options, const LineFormat& format) {
  try {
    format.read(line);
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    if (!line.is_unfinished) throw PlacedError(line.place, error.what());
    refuse_unless_partial(options, line.place,
                          fmt::format("{}; the file ends within this line", error.what()),
                          "the line");
  }
}

}  // namespace

std::string clean_transcript(std::string text) {
  if (text.size() > max_lines && std::cmp_greater(std::ranges::count(text, '\n'), max_lines))
    throw Error(fmt::format("more than {} lines", max_lines));
  remove_escapes(text);
  return find_warning(text) == std::string::npos ? std::move(text) : without_warnings(text);
}

std::string transcript_of(std::string bytes, std::string_view file_name) {
  return blaming({file_name}, [&] { return clean_transcript(decode_text(std::move(bytes))); });
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return trim(line);
}

void read_lines(std::string_view text, std::string_view file_name, const ReadOptions& options,
                const LineFormat& format) {
  const bool ends_within_line = !text.ends_with('\n');
  bool has_begun = false;
  std::optional<Line> stray;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view content = take_line(text);
    const Line line{{file_name, number}, content, ends_within_line && text.empty()};
    if (content.empty()) continue;
    if (content[0] == '#') {
      if (format.comment) format.comment(content.substr(1));
    } else if (format.claims(content) && !is_prompt(content)) {
      if (stray) {
        throw PlacedError(stray->place, fmt::format("expected {}, found {}", format.expected,
                                                    excerpt(stray->text)));
      }
      has_begun = true;
      read_line(line, options, format);
    } else if (has_begun && !stray && !is_progress(content) && !is_prompt(content)) {
      stray = line;
    }
  }
}

}  // namespace ibtwin::topology
