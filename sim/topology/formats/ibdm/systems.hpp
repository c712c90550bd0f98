// ibdm's system definitions (.ibnl files): the chips and boards inside a switch or a host.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/topology/formats/draft.hpp"
#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::topology {

/// Takes `->`, `-4x->`, `-10G->` or `-4x-10G->`. As in ibdm, what it leaves out is 4x and 2.5G.
/// Throws Error, without a place.
Rate expect_arrow(Cursor& cursor);

/// A system or one of its boards. Its names are views of its file.
struct SystemDefinition {
  struct Connection {
    Place place;
    std::string_view port;
    Rate rate;
    /// Another part, or empty if `to_port` is a port of the board itself.
    std::string_view to_part;
    std::string_view to_port;
  };

  /// A chip, or a board.
  struct Part {
    Place place;
    std::string_view name;
    /// The chip's or the board's type.
    std::string_view model;
    /// Empty for a board.
    std::optional<NodeType> type;
    unsigned ports = 0;
    std::vector<Connection> connections;
  };

  std::vector<Part> parts;
};

class Systems {
 public:
  /// The ports on a system's or a board's panel, by their names in lower case.
  using Panel = std::map<std::string, End>;
  /// For a board such as "leaf3": R, X or Removed, or the suffix of another definition of it.
  using Modifiers = std::map<std::string, std::string, std::less<>>;

  /// A file is parsed only when one of its systems is wanted.
  explicit Systems(std::vector<File> files);

  [[nodiscard]] bool defines(std::string_view type) const;
  /// Says that there is no such system, and which there are.
  [[nodiscard]] std::string complaint_about(std::string_view type) const;
  /// Adds the system's chips and the links between them. The draft's places point into this
  /// object. Throws Error.
  Panel build(Draft& draft, Place place, std::string_view type, const std::string& name,
              Modifiers modifiers);

 private:
  struct Source {
    File file;
    std::deque<SystemDefinition> definitions;
    /// Boards and the top system, by each of their names in lower case.
    std::map<std::string, const SystemDefinition*> by_name;
  };
  class Builder;

  static void parse(Source& source);

  std::deque<Source> sources_;
  std::map<std::string, Source*> by_type_;
  std::vector<std::string_view> type_names_;
};

}  // namespace ibtwin::topology
