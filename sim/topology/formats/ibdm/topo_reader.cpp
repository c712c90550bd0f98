// Reads ibdm's .topo files: cables between systems, whose insides .ibnl files define.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "sim/topology/formats/ibdm/systems.hpp"
#include "sim/topology/formats/text/transcript.hpp"
#include "sim/topology/nearest.hpp"

namespace ibtwin::topology {
namespace {

/// `MTS9600 core1 CFG: leaf3=R,spine1=R`
struct SystemHeading {
  Place place;
  std::string_view type;
  std::string_view name;
  Systems::Modifiers modifiers;
};

/// `L1/P1 -4x-10G-> Cougar host1 P1`
struct DesignedCable {
  std::size_t heading = 0;
  std::string_view port;
  Rate rate;
  SystemHeading peer;
  std::string_view peer_port;
};

std::string_view before_comment(std::string_view line) { return line.substr(0, line.find(" #")); }

bool has_arrow(std::string_view line) {
  Cursor cursor(line);
  cursor.take_word();
  return cursor.rest().starts_with('-') && cursor.take_word().ends_with('>');
}

bool is_like_system_heading(std::string_view line) {
  Cursor cursor(before_comment(line));
  cursor.take_word();
  return !cursor.take_word().empty() && (cursor.at_end() || cursor.take("CFG"));
}

SystemHeading read_system_heading(const Line& line) {
  Cursor cursor(before_comment(line.text));
  SystemHeading heading{line.place, cursor.take_word(), cursor.take_word()};
  if (!cursor.take("CFG")) return heading;
  cursor.expect(":");
  for (std::string_view rest = cursor.rest(); !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), item.size() + 1));
    Cursor parts(item);
    const std::string_view board = parts.expect_until("=");
    heading.modifiers.emplace(board, parts.rest());
  }
  return heading;
}

class TopoReader {
 public:
  TopoReader(std::string_view file_name, const ReadOptions& options)
      : options_(options),
        systems_(options.system_definitions ? options.system_definitions(file_name)
                                            : std::vector<File>()),
        draft_(file_name, options) {}

  void read(const Line& line) {
    if (is_like_system_heading(line.text) && !has_arrow(line.text))
      return headings_.push_back(read_system_heading(line));
    if (headings_.empty()) throw Error("a cable must follow a line with a system's type and name");
    Cursor cursor(before_comment(line.text));
    DesignedCable cable{.heading = headings_.size() - 1, .port = cursor.take_word()};
    cable.rate = expect_arrow(cursor);
    cable.peer = {line.place, cursor.take_word(), cursor.take_word()};
    cable.peer_port = cursor.take_word();
    if (cable.peer_port.empty()) throw Error("expected the peer's type, name and port");
    cursor.expect_end();
    cables_.push_back(std::move(cable));
  }

  Topology finish() && {
    // Headings come first, since only they say which boards a system has.
    for (std::size_t index = 0; index < headings_.size(); ++index) {
      const SystemHeading& heading = headings_[index];
      if (systems_.defines(heading.type) ||
          std::ranges::binary_search(cables_, index, {}, &DesignedCable::heading)) {
        system(heading);
      } else {
        // It may as well be two words of a banner.
        warn(options_, heading.place,
             "left out a line that names no known system and has no cables");
      }
    }
    for (const DesignedCable& cable : cables_) {
      const Place place = cable.peer.place;
      const End near = port_of(place, headings_[cable.heading], cable.port);
      const End far = port_of(place, cable.peer, cable.peer_port);
      // Where both systems list a cable, one of them may leave its rate out.
      const bool keeps_rate = draft_.is_listed(near) && cable.rate == Rate{};
      draft_.state_cable(place, near, far);
      if (keeps_rate) continue;
      for (const End end : {near, far}) draft_.set_rate(place, end, cable.rate);
    }
    return std::move(draft_).finish();
  }

 private:
  /// As in ibdm, the first line that names a system decides its type.
  const Systems::Panel& system(const SystemHeading& named) {
    auto found = panels_.find(named.name);
    if (found != panels_.end()) return found->second;
    return panels_[named.name] = blaming(named.place, [&] {
             return systems_.build(draft_, named.place, named.type, std::string(named.name),
                                   named.modifiers);
           });
  }

  End port_of(Place place, const SystemHeading& named, std::string_view port) {
    const Systems::Panel& panel = system(named);
    const auto found = panel.find(lower_case(port));
    if (found != panel.end()) return found->second;
    std::vector<std::string_view> names;
    for (const auto& [name, end] : panel) names.emplace_back(name);
    throw PlacedError(place, fmt::format("\"{}\" has no port {}; the nearest are {}", named.name,
                                         excerpt(port), nearest(lower_case(port), names)));
  }

  const ReadOptions& options_;
  Systems systems_;
  Draft draft_;
  std::vector<SystemHeading> headings_;
  std::vector<DesignedCable> cables_;
  std::unordered_map<std::string_view, Systems::Panel> panels_;
};

}  // namespace

bool is_ibdm_topo_line(std::string_view line) {
  Cursor cursor(before_comment(line));
  std::size_t words = 0;
  while (!cursor.take_word().empty()) ++words;
  return words == 5 && has_arrow(line);
}

Topology read_ibdm_topo(std::string_view text, std::string_view file_name,
                        const ReadOptions& options) {
  TopoReader reader(file_name, options);
  read_lines(text, file_name, options,
             {.expected = "a system as TYPE NAME, or a cable as PORT -> TYPE NAME PORT",
              .claims =
                  [](std::string_view line) {
                    return line.find("->") != std::string_view::npos ||
                           is_like_system_heading(line);
                  },
              .read = [&](const Line& line) { reader.read(line); }});
  return std::move(reader).finish();
}

}  // namespace ibtwin::topology
