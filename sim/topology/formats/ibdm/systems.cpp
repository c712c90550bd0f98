#include "sim/topology/formats/ibdm/systems.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/formats/text/transcript.hpp"
#include "sim/topology/hosts.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::topology {
namespace {

using SystemPart = SystemDefinition::Part;

/// `Buffalo, MTS800`
std::vector<std::string_view> system_names(std::string_view list) {
  std::vector<std::string_view> names;
  while (!list.empty()) {
    const std::string_view name = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), name.size() + 1));
    if (!trim(name).empty()) names.push_back(trim(name));
  }
  return names;
}

std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, line.find('#')));
}

/// `NODE SW 24 MT47396 U1` or `SUBSYSTEM LEAF leaf1`, after the keyword.
SystemPart read_part(Place place, bool is_chip, Cursor cursor) {
  SystemPart part{.place = place};
  if (is_chip) {
    const std::string_view tag = cursor.take_word();
    part.type = same_in_any_case(tag, "HCA") ? NodeType::adapter : node_type_of_tag(tag);
    if (!part.type) throw Error(fmt::format("expected SW, CA or HCA, found {}", excerpt(tag)));
    part.ports = static_cast<unsigned>(cursor.expect_number("the port count", 1, max_ports));
  }
  part.model = cursor.take_word();
  part.name = cursor.take_word();
  if (part.name.empty()) throw Error("expected a type and a name");
  cursor.expect_end();
  return part;
}

/// `1 -> P1` or `P1 -10G-> spine1 P3`
SystemDefinition::Connection read_connection(Place place, Cursor cursor) {
  SystemDefinition::Connection connection{.place = place, .port = cursor.take_word()};
  connection.rate = expect_arrow(cursor);
  connection.to_port = cursor.take_word();
  if (connection.to_port.empty()) throw Error("expected a port after the arrow");
  if (!cursor.at_end()) connection.to_part = std::exchange(connection.to_port, cursor.take_word());
  cursor.expect_end();
  return connection;
}

/// Mellanox names a chip after its device id, in decimal: MT47396 is 0xb924.
std::uint16_t device_id_of_chip(std::string_view model) {
  std::uint16_t id = 0;
  const std::size_t digits = model.find_first_not_of("MT");
  if (model.starts_with('M') && digits != std::string_view::npos)
    std::from_chars(&model[digits], model.data() + model.size(), id);
  return id;
}

}  // namespace

Rate expect_arrow(Cursor& cursor) {
  const std::string_view arrow = cursor.take_word();
  if (!arrow.starts_with('-') || !arrow.ends_with("->"))
    throw Error(fmt::format("expected an arrow such as -> or -4x-10G->, found {}", excerpt(arrow)));
  std::string_view width = "4x";
  std::string_view speed = "SDR";
  for (std::string_view rest = arrow.substr(1); rest != ">";) {
    const std::string_view word = rest.substr(0, rest.find('-'));
    rest.remove_prefix(word.size() + 1);
    if (word.ends_with('x') || word.ends_with('X')) {
      width = word;
    } else if (!word.empty()) {
      speed = word.substr(0, word.find_first_of("Gg"));
    }
  }
  return rate_of(width, speed).value_or(Rate{});
}

/// Makes one system.
class Systems::Builder {
 public:
  Builder(const Source& source, Draft& draft, Place place, const std::string& name,
          Modifiers modifiers)
      : source_(source),
        draft_(draft),
        place_(place),
        name_(name),
        modifiers_(std::move(modifiers)) {}

  Panel build(const SystemDefinition& system) && {
    is_one_chip_ = system.parts.size() == 1 && system.parts[0].type;
    Panel panel = build_board(system, "");
    for (const auto& [board, modifier] : modifiers_) {
      // ibdiagnet writes main=4x for a system of one board.
      if (!modified_.contains(board) && board != "main")
        throw Error(fmt::format("CFG names {}, which is no board of {}", excerpt(board), name_));
    }
    return panel;
  }

 private:
  static constexpr std::size_t max_boards = 10'000;
  static constexpr std::size_t max_depth = 8;

  Panel build_board(const SystemDefinition& board, const std::string& path) {
    if (++boards_ > max_boards || std::ranges::count(path, '/') > std::ptrdiff_t{max_depth}) {
      throw Error(
          fmt::format("{} has over {} boards, or boards over {} deep; does one hold itself?", name_,
                      max_boards, max_depth));
    }
    std::map<std::string_view, Panel> parts;
    for (const SystemPart& part : board.parts) parts[part.name] = build_part(part, path);
    Panel panel;
    for (const SystemPart& part : board.parts) {
      for (const SystemDefinition::Connection& connection : part.connections) {
        // The ports of a board that is removed or modified lead nowhere.
        const auto near = parts[part.name].find(lower_case(connection.port));
        if (near == parts[part.name].end()) continue;
        if (connection.to_part.empty()) {
          panel[lower_case(connection.to_port)] = near->second;
        } else if (!parts.contains(connection.to_part)) {
          throw Error(fmt::format("{}: there is no part {}", connection.place.text(),
                                  excerpt(connection.to_part)));
        } else {
          join(near->second, parts[connection.to_part], connection);
        }
      }
    }
    return panel;
  }

  void join(End near, const Panel& other, const SystemDefinition::Connection& connection) {
    const auto far = other.find(lower_case(connection.to_port));
    if (far == other.end()) return;
    draft_.state_cable(place_, near, far->second);
    for (const End end : {near, far->second}) draft_.set_rate(place_, end, connection.rate);
  }

  Panel build_part(const SystemPart& part, const std::string& parent) {
    const std::string path = parent + std::string(part.name);
    if (part.type) return build_chip(part, *part.type, path);
    std::string model(part.model);
    if (const auto modifier = modifiers_.find(path); modifier != modifiers_.end()) {
      modified_.insert(path);
      const std::string word = lower_case(modifier->second);
      if (word == "r" || word == "x" || word == "removed") return {};
      model += ":" + modifier->second;
    }
    const auto board = source_.by_name.find(lower_case(model));
    if (board == source_.by_name.end())
      throw Error(fmt::format("{} defines no board {}", source_.file.name, excerpt(model)));
    return build_board(*board->second, path + "/");
  }

  Panel build_chip(const SystemPart& chip, NodeType type, const std::string& path) {
    constexpr std::uint32_t mellanox = 0x2c9;
    const NodeId id = draft_.add_planned(place_, type, chip_name(type, path), chip.ports);
    draft_[id].device_id = device_id_of_chip(chip.model);
    if (draft_[id].device_id != 0) draft_[id].vendor_id = mellanox;
    if (!first_chip_) first_chip_ = id;
    draft_[id].system_image_guid = draft_[*first_chip_].guid;
    Panel ports;
    for (unsigned number = 1; number <= chip.ports; ++number)
      ports[std::to_string(number)] = {id, port_number(number)};
    return ports;
  }

  /// Adapters are described so that those of one system share a host.
  std::string chip_name(NodeType type, const std::string& path) {
    if (type == NodeType::adapter && names_adapter(path)) return fmt::format("{} {}", name_, path);
    if (is_one_chip_) return name_;
    if (type == NodeType::adapter) return fmt::format("{} HCA-{}", name_, ++adapters_);
    return fmt::format("{}/{}", name_, path);
  }

  const Source& source_;
  Draft& draft_;
  Place place_;
  const std::string& name_;
  Modifiers modifiers_;
  std::set<std::string> modified_;
  std::optional<NodeId> first_chip_;
  bool is_one_chip_ = false;
  std::size_t boards_ = 0;
  unsigned adapters_ = 0;
};

Systems::Systems(std::vector<File> files) {
  for (File& file : files) {
    Source& source = sources_.emplace_back(Source{.file = std::move(file)});
    source.file.bytes = transcript_of(std::move(source.file.bytes), source.file.name);
    for (std::string_view text = source.file.bytes; !text.empty();) {
      Cursor cursor(without_comment(take_line(text)));
      if (!cursor.take("TOPSYSTEM")) continue;
      for (const std::string_view name : system_names(cursor.rest())) {
        if (by_type_.emplace(lower_case(name), &source).second) type_names_.push_back(name);
      }
    }
  }
}

void Systems::parse(Source& source) {
  std::string_view text = source.file.bytes;
  for (Place place{source.file.name}; !text.empty(); ++place.line) {
    const std::string_view line = without_comment(take_line(text));
    Cursor cursor(line);
    const std::string keyword = lower_case(cursor.take_word());
    // A line such as U1=isChaBma gives an attribute, which says nothing about links.
    if (line.empty() || keyword.find('=') != std::string::npos) continue;
    if (keyword == "system" || keyword == "topsystem") {
      const SystemDefinition& definition = source.definitions.emplace_back();
      for (const std::string_view name : system_names(cursor.rest()))
        source.by_name[lower_case(name)] = &definition;
      continue;
    }
    if (source.definitions.empty()) throw PlacedError(place, "expected SYSTEM or TOPSYSTEM");
    std::vector<SystemPart>& parts = source.definitions.back().parts;
    blaming(place, [&] {
      if (keyword == "node" || keyword == "subsystem")
        return parts.push_back(read_part(place, keyword == "node", cursor));
      if (parts.empty()) throw Error("expected NODE or SUBSYSTEM");
      parts.back().connections.push_back(read_connection(place, Cursor(line)));
    });
  }
}

bool Systems::defines(std::string_view type) const { return by_type_.contains(lower_case(type)); }

std::string Systems::complaint_about(std::string_view type) const {
  return fmt::format(
      "no .ibnl file defines the system type {}{}; {}put the file beside this one, or name its "
      "folder in IBDM_IBNL_PATH",
      excerpt(type),
      type_names_.empty() ? "" : fmt::format(" (the nearest are {})", nearest(type, type_names_)),
      type_names_.empty() ? "install ibutils, " : "");
}

Systems::Panel Systems::build(Draft& draft, Place place, std::string_view type,
                              const std::string& name, Modifiers modifiers) {
  if (!defines(type)) throw Error(complaint_about(type));
  Source& source = *by_type_.at(lower_case(type));
  if (source.definitions.empty()) parse(source);
  const auto system = source.by_name.find(lower_case(type));
  if (system == source.by_name.end()) throw Error(complaint_about(type));
  return Builder(source, draft, place, name, std::move(modifiers)).build(*system->second);
}

}  // namespace ibtwin::topology
