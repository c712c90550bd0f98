// Reads the .lst files of OpenSM and ibdiagnet.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "sim/topology/formats/draft.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/formats/text/transcript.hpp"

namespace ibtwin::topology {
namespace {

/// `{ SW Ports:24 SystemGUID:.. NodeGUID:.. PortGUID:.. VenID:.. DevID:.. Rev:.. {text} LID:..
/// PN:.. }`
struct LstEnd {
  NodeType type{};
  unsigned port_count = 0;
  Guid system_image_guid{};
  Guid node_guid{};
  Guid port_guid{};
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;
  std::string_view description;
  Lid lid{};
  PortNumber port{};
};

LstEnd read_lst_end(Cursor& cursor) {
  const auto field = [&](std::string_view name, std::uint64_t min, std::uint64_t max) {
    cursor.expect(name);
    cursor.expect(":");
    return cursor.expect_hex(name, min, max);
  };
  LstEnd end;
  cursor.expect("{");
  const std::string_view tag = cursor.take_letters().text;
  if (!node_type_of_tag(tag))
    throw Error(fmt::format("expected SW, CA or Rt, found {}", excerpt(tag)));
  end.type = *node_type_of_tag(tag);
  cursor.take("-SM");
  end.port_count = static_cast<unsigned>(field("Ports", 1, max_ports));
  end.system_image_guid = Guid{field("SystemGUID", 0, UINT64_MAX)};
  end.node_guid = Guid{field("NodeGUID", 0, UINT64_MAX)};
  end.port_guid = Guid{field("PortGUID", 0, UINT64_MAX)};
  end.vendor_id = static_cast<std::uint32_t>(field("VenID", 0, 0xff'ffff));
  // OpenSM swaps the bytes of the 16-bit id as if it had 32.
  const std::uint64_t device_id = field("DevID", 0, UINT32_MAX);
  end.device_id = static_cast<std::uint16_t>(device_id > UINT16_MAX ? device_id >> 16U : device_id);
  field("Rev", 0, UINT32_MAX);
  const std::string_view rest = cursor.rest();
  cursor.expect("{");
  const std::size_t close = find_in_any_case(rest, "} LID:");
  if (close == std::string_view::npos) throw Error("expected '} LID:' after the description");
  end.description = rest.substr(1, close - 1);
  cursor = Cursor(rest.substr(close + 1));
  end.lid = port_lid(field("LID", 0, UINT16_MAX));
  end.port = static_cast<PortNumber>(field("PN", 1, max_ports));
  cursor.expect("}");
  return end;
}

/// `PHY=4x LOG=ACT SPD=25`. Files from before DDR have no SPD.
std::optional<Rate> read_lst_rate(Cursor cursor, bool needs_speed) {
  cursor.expect("PHY=");
  const std::string_view width = cursor.take_word();
  cursor.expect("LOG=");
  cursor.take_word();
  if (cursor.at_end() && !needs_speed) return rate_of(width, "SDR");
  cursor.expect("SPD=");
  return rate_of(width, cursor.take_word());
}

class LstReader {
 public:
  LstReader(std::string_view file_name, const ReadOptions& options) : draft_(file_name, options) {}

  void read(const Line& line) {
    Cursor cursor(line.text);
    const LstEnd one = read_lst_end(cursor);
    const LstEnd other = read_lst_end(cursor);
    const std::optional<Rate> rate = read_lst_rate(cursor, has_speeds_);
    has_speeds_ = contains_in_any_case(cursor.rest(), "SPD=");
    const Link link{note(line.place, one), note(line.place, other)};
    draft_.set_rate(line.place, link.one, rate);
    draft_.set_rate(line.place, link.other, rate);
    draft_.list_cable(line.place, link.one, link.other);
    links_.emplace_back(line.place, link);
  }

  Topology finish() && {
    // ibdiagnet lists a link once. OpenSM lists it from both ends, so there a gap shows.
    const auto is_listed_twice = [&](const auto& entry) {
      return draft_.is_listed(entry.second.other);
    };
    if (2 * static_cast<std::size_t>(std::ranges::count_if(links_, is_listed_twice)) <=
        links_.size()) {
      for (const auto& [place, link] : links_) draft_.state_cable(place, link.one, link.other);
    }
    return std::move(draft_).finish();
  }

 private:
  End note(Place place, const LstEnd& stated) {
    auto known = by_guid_.find(stated.node_guid);
    if (known == by_guid_.end()) {
      const NodeId id =
          draft_.add(place, stated.type, stated.node_guid, stated.description, stated.port_count);
      known = by_guid_.emplace(stated.node_guid, id).first;
    }
    const End end{known->second, stated.port};
    Node& node = draft_[end.node];
    if (node.type != stated.type || node.port_count() != stated.port_count) {
      throw PlacedError(place, fmt::format("\"{}\" has another type or port count on line {}",
                                           node.id, draft_.place_of(end.node).line));
    }
    node.system_image_guid = stated.system_image_guid;
    // Old versions of OpenSM give the ids at one end of a line only.
    if (stated.vendor_id != 0) node.vendor_id = stated.vendor_id;
    if (stated.device_id != 0) node.device_id = stated.device_id;
    Port& port = draft_.end_port(place, end);
    port.guid = stated.port_guid;
    port.lid = stated.lid;
    return end;
  }

  Draft draft_;
  std::unordered_map<Guid, NodeId> by_guid_;
  std::vector<std::pair<Place, Link>> links_;
  bool has_speeds_ = false;
};

}  // namespace

bool is_lst_line(std::string_view line) {
  return line.starts_with('{') && contains_in_any_case(line, "NodeGUID:");
}

Topology read_lst(std::string_view text, std::string_view file_name, const ReadOptions& options) {
  LstReader reader(file_name, options);
  read_lines(text, file_name, options,
             {.expected = "a link as { SW ... } { CA ... }",
              .claims =
                  [](std::string_view line) {
                    return line.starts_with('{') || contains_in_any_case(line, "NodeGUID:");
                  },
              .read = [&](const Line& line) { reader.read(line); }});
  return std::move(reader).finish();
}

}  // namespace ibtwin::topology
