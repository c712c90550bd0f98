#include "sim/topology/formats/readers.hpp"

#include <algorithm>
#include <array>

#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/net/net_reader.hpp"
#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/formats/text/transcript.hpp"

namespace ibtwin::topology {

// To add a format, define two such functions in a file of its own, and name them here and below.
Reader::Recognise is_port_report_line, is_lst_line, is_db_csv_line, is_link_info_line,
    is_net_dump_line, is_ndt_line, is_ibdm_topo_line;
Reader::Read read_port_report, read_lst, read_db_csv, read_link_info, read_net_dump, read_ndt,
    read_ibdm_topo;

namespace {

constexpr auto text_formats = std::to_array<Reader>({
    {"net", is_net_file_line, read_net_file},
    {"port_report", is_port_report_line, read_port_report},
    {"lst", is_lst_line, read_lst},
    {"db_csv", is_db_csv_line, read_db_csv},
    {"link_info", is_link_info_line, read_link_info},
    {"net_dump", is_net_dump_line, read_net_dump},
    {"ndt", is_ndt_line, read_ndt},
    {"ibdm_topo", is_ibdm_topo_line, read_ibdm_topo},
});

/// By the first line that only one format has.
const Reader& format_of(std::string_view text, std::string_view file_name) {
  for (Place place{file_name}; !text.empty(); ++place.line) {
    const std::string_view line = take_line(text);
    // A cabling plan's header begins with # too.
    if (line.starts_with('#') && !is_ndt_line(line)) continue;
    for (const Reader& format : text_formats) {
      if (format.recognises(line)) return format;
    }
    if (Cursor(line).take("Unicast lids")) {
      throw PlacedError(place,
                        "these are forwarding tables; give them with --tables, beside a topology");
    }
  }
  return text_formats[0];
}

/// The JSON object among whatever a terminal or a message put around it.
std::optional<std::string_view> json_within(std::string_view text) {
  while (!text.empty()) {
    const std::string_view rest = text;
    const std::string_view line = take_line(text);
    Cursor cursor(line.starts_with('{') ? rest : "");
    if (cursor.take("{") && (cursor.at_end() || cursor.take("\"") || cursor.take("}"))) {
      return rest.substr(0, rest.find('\n', rest.rfind('}')));
    }
    const auto shows = [&](const Reader& format) { return format.recognises(line); };
    if (std::ranges::any_of(text_formats, shows)) break;
  }
  return std::nullopt;
}

}  // namespace

const Reader& reader_named(std::string_view name) {
  return text_formats.at(std::ranges::find(text_formats, name, &Reader::name) -
                         text_formats.begin());
}

Topology read_topology(File file, const ReadOptions& options) {
  std::string text = blaming({file.name}, [&] { return decode_text(std::move(file.bytes)); });
  if (const auto json = json_within(text))
    return from_json(*json, file.name, 1 + std::count(text.c_str(), json->data(), '\n'));
  text = blaming({file.name}, [&] { return clean_transcript(std::move(text)); });
  return format_of(text, file.name).read(text, file.name, options);
}

}  // namespace ibtwin::topology
