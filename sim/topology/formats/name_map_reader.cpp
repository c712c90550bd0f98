#include <fmt/format.h>

#include <map>

#include "sim/topology/formats/readers.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/formats/text/transcript.hpp"

namespace ibtwin::topology {
namespace {

/// `0x0002c90200400000 "name"`. As for the tools, the quotes may be left out.
std::pair<Guid, std::string_view> read_map_line(std::string_view line) {
  Cursor cursor(line);
  const std::string_view word = line.substr(0, line.find_first_of(" \t\""));
  if (!parse_hex(word)) throw Error(fmt::format("{} is not a GUID", excerpt(word)));
  const Guid guid = expect_guid(cursor);
  const auto quoted = cursor.take_enclosed('"', '"');
  if (quoted && !cursor.take("#")) cursor.expect_end();
  const std::string_view name =
      quoted.value_or(trim(cursor.rest().substr(0, cursor.rest().find('#'))));
  if (name.empty()) throw Error("expected a name after the GUID");
  return {guid, name};
}

bool is_like_map_line(std::string_view line) {
  constexpr std::size_t shortest_bare_guid = 12;
  Cursor cursor(line);
  const std::string_view word = cursor.take_word();
  return Cursor(word).take("0x") || cursor.take("\"") ||
         (word.size() >= shortest_bare_guid && parse_hex(word));
}

}  // namespace

void read_node_name_map(Topology& topology, File file, const ReadOptions& options) {
  const std::string text = transcript_of(std::move(file.bytes), file.name);
  std::map<NodeId, std::string_view> names;
  std::size_t entries = 0;
  const auto read = [&](const Line& line) {
    const auto [guid, name] = read_map_line(line.text);
    ++entries;
    // A site keeps one map for all its fabrics, so unknown GUIDs are normal.
    const auto node = topology.find(guid);
    if (!node) return;
    if (names.emplace(*node, name).first->second != name) {
      warn(options, line.place,
           fmt::format("{:#018x} is named \"{}\" already, and stays so", raw(guid), names[*node]));
    } else if (name.size() > max_description) {
      warn(options, line.place,
           fmt::format("cut the name to NodeDescription's {} bytes", max_description));
    }
  };
  read_lines(text, file.name, options,
             {.expected = "a GUID and a name", .claims = is_like_map_line, .read = read});
  if (entries == 0)
    throw PlacedError({file.name}, R"(no names; expected lines such as 0x2c90200400000 "leaf1")");
  if (names.empty()) warn(options, {file.name}, "none of its GUIDs is in the topology");
  for (const auto& [node, name] : names) {
    topology.set_description(node, std::string(fit_description(name)));
  }
}

}  // namespace ibtwin::topology
