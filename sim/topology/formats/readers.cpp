#include "sim/topology/formats/readers.hpp"

#include <algorithm>
#include <array>

#include "sim/topology/formats/db_csv_reader.hpp"
#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/link_info_reader.hpp"
#include "sim/topology/formats/lst_reader.hpp"
#include "sim/topology/formats/net/net_reader.hpp"
#include "sim/topology/formats/port_report_reader.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/formats/text/transcript.hpp"

namespace ibtwin::topology {
namespace {

struct TextFormat {
  bool (*is_shown_by)(std::string_view line);
  Topology (*read)(std::string_view text, std::string_view file_name, const ReadOptions& options);
};

constexpr std::array<TextFormat, 5> text_formats{{{is_net_file_line, read_net_file},
                                                  {is_port_report_line, read_port_report},
                                                  {is_lst_line, read_lst},
                                                  {is_db_csv_line, read_db_csv},
                                                  {is_link_info_line, read_link_info}}};

/// By the first line that only one format has.
const TextFormat& format_of(std::string_view text, std::string_view file_name) {
  for (Place place{file_name}; !text.empty(); ++place.line) {
    const std::string_view line = take_line(text);
    if (line.starts_with('#')) continue;
    for (const TextFormat& format : text_formats) {
      if (format.is_shown_by(line)) return format;
    }
    if (Cursor(line).take("Unicast lids")) {
      throw PlacedError(place,
                        "these are forwarding tables; give them with --tables, beside a topology");
    }
  }
  return text_formats[0];
}

/// The JSON object among whatever a terminal or a message put around it, on the same lines.
std::optional<std::string> json_within(std::string_view text) {
  for (std::size_t lines = 0; !text.empty(); ++lines) {
    const std::string_view rest = text;
    const std::string_view line = take_line(text);
    Cursor cursor(line.starts_with('{') ? rest : "");
    if (cursor.take("{") && (cursor.at_end() || cursor.take("\"") || cursor.take("}"))) {
      return std::string(lines, '\n').append(rest.substr(0, rest.find('\n', rest.rfind('}'))));
    }
    const auto shows = [&](const TextFormat& format) { return format.is_shown_by(line); };
    if (std::ranges::any_of(text_formats, shows)) break;
  }
  return std::nullopt;
}

}  // namespace

Topology read_topology(File file, const ReadOptions& options) {
  std::string text = blaming({file.name}, [&] { return decode_text(std::move(file.bytes)); });
  if (const auto json = json_within(text)) return from_json(*json, file.name);
  text = clean_transcript(std::move(text));
  return format_of(text, file.name).read(text, file.name, options);
}

}  // namespace ibtwin::topology
