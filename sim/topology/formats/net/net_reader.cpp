#include "sim/topology/formats/net/net_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <deque>
#include <utility>

#include "sim/topology/formats/draft.hpp"
#include "sim/topology/formats/net/net_ids.hpp"
#include "sim/topology/formats/net/net_settings.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/formats/text/transcript.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::topology {
namespace {

constexpr std::string_view net_lines_expected =
    "Switch, Ca, Hca, Rt, a port line, include, do or a setting such as devid=";

std::optional<NodeType> node_type_of_keyword(Keyword keyword) {
  if (keyword == "switch") return NodeType::switch_node;
  if (keyword == "ca" || keyword == "hca") return NodeType::adapter;
  if (keyword == "rt") return NodeType::router;
  return std::nullopt;
}

/// The headings that `ibnetdiscover -g` puts between nodes.
bool is_heading(Keyword keyword, Cursor rest) {
  return (keyword == "chassis" && rest.take_digits()) ||
         (keyword == "non" && rest.take("-chassis")) || (keyword == "hostname" && rest.take(":"));
}

/// Tells a `do` command from a login banner's "Do not ...".
bool is_like_command(Cursor rest) {
  const bool has_quote = rest.rest().find('"') != std::string_view::npos;
  rest.take_word();
  rest.take_word();
  return has_quote || rest.at_end() || rest.take_digits();
}

/// By its shape alone, so that a mistyped keyword is not taken for part of a banner.
bool is_like_net_line(std::string_view line) {
  Cursor cursor(line);
  if (cursor.take("@[")) return true;
  if (cursor.take("[") && cursor.take_digits() && cursor.take("]")) {
    return !cursor.take("+") && !cursor.take("-");  // A shell reports on its jobs so.
  }
  if (line[0] == '[') return line.find('"') != std::string_view::npos;

  cursor = Cursor(line);
  const Keyword keyword = cursor.take_letters();
  if (keyword.ends_with("guid") || keyword == "vendid" || keyword == "devid") return true;
  if (line.find("\"[") != std::string_view::npos) return true;
  if (keyword == "do") return is_like_command(cursor);
  if (keyword == "include" || is_heading(keyword, cursor)) return true;
  if (node_type_of_keyword(keyword) && (cursor.at_end() || Cursor(cursor).take_digits()))
    return true;
  if (cursor.take("=") || cursor.take("+")) return cursor.take_digits() || cursor.take("\"");
  Cursor words(line);
  words.take_word();
  cursor.take_digits();
  return cursor.take("\"") || (words.take_digits() && words.take("\""));
}

class NetReader {
 public:
  NetReader(std::string_view file_name, const ReadOptions& options)
      : options_(options), draft_(file_name, options) {}

  void read(std::string_view text, std::string_view file_name) {
    read_lines(text, file_name, options_,
               {.expected = net_lines_expected,
                .claims = [this](std::string_view line) { return claims(line); },
                .read = [this](const Line& line) { read_line(line); },
                .comment = [this](std::string_view comment) { read_comment(Cursor(comment)); }});
  }

  Topology finish() && {
    // The draft's cables take over the memory of the lines that they come from.
    for (; !listed_.empty(); listed_.pop_front()) resolve(listed_.front());
    // A port's own line wins over what its peer's says.
    for (const auto& [end, guid] : port_guids_) draft_[end.node].ports[raw(end.port)].guid = guid;
    Topology topology = std::move(draft_).finish();
    if (const auto origin = topology.find(origin_)) topology.set_origin(*origin);
    topology.presets() = std::move(presets_);
    return topology;
  }

 private:
  /// A port line, which can be resolved only when all nodes are known.
  struct Listed {
    /// In the file that has the node's own line.
    std::uint32_t line = 0;
    NodeId node{};
    PortNumber port{};
    PortNumber peer_port{};
    /// Within a module, the peer's id is kept as MODULE#ID.
    std::uint8_t module_size = 0;
    NetIds::Number peer{};
    Guid peer_guid = Guid::none;

    [[nodiscard]] End near() const { return {node, port}; }
  };

  [[nodiscard]] Place place_of(const Listed& listed) const {
    return {draft_.place_of(listed.node).file, listed.line};
  }

  /// As the line has it.
  [[nodiscard]] std::string peer_of(const Listed& listed) const {
    return ids_[listed.peer].id.substr(listed.module_size == 0 ? 0 : listed.module_size + 1);
  }

  /// No banner comes after a node, so there every `do` is a command, whatever its words.
  [[nodiscard]] bool claims(std::string_view line) const {
    return is_like_net_line(line) || (draft_.size() > 0 && Cursor(line).take_letters() == "do");
  }

  void read_line(const Line& line) {
    Cursor cursor(line.text);
    if (line.text[0] == '[') return add_port(line);
    if (cursor.take("@[")) return add_alias(line.place, cursor);

    const Keyword keyword = cursor.take_letters();
    if (const auto type = node_type_of_keyword(keyword)) {
      add_node(line.place, settings_.make_node(*type, read_node_line(cursor)));
    } else if (keyword == "include") {
      include(line.place, cursor);
    } else if (keyword == "do") {
      if (cursor.at_end()) throw Error("expected a console command after do");
      if (presets_.commands.size() == max_total_ports)
        throw Error(fmt::format("more than {} commands", max_total_ports));
      presets_.commands.push_back({line.place.text(), std::string(cursor.rest())});
    } else if (!is_heading(keyword, cursor) && !settings_.read(keyword, cursor)) {
      throw Error(fmt::format("expected {}, found {}", net_lines_expected, excerpt(line.text)));
    }
  }

  void read_comment(Cursor cursor) {
    if (cursor.take("initiated") && cursor.take("from") && cursor.take("node")) {
      origin_ = Guid{parse_hex(cursor.take_word()).value_or(0)};
    }
  }

  void include(Place place, Cursor cursor) {
    const std::string name(cursor.expect_quoted("the file's name"));
    if (!cursor.take("#")) cursor.expect_end();
    // With a place of their own, these errors are not blamed on a line that was cut off.
    blaming(place, [&] {
      if (!options_.include) throw Error("only a file can include others");
      if (depth_ == max_include_depth) {
        throw Error(fmt::format("includes nest more than {} deep; does {} include itself?",
                                max_include_depth, excerpt(name)));
      }
      if (included_.size() == max_includes) {
        throw Error(fmt::format("more than {} includes", max_includes));
      }
      File& file = included_.emplace_back(options_.include(name, place.file));
      file.bytes = transcript_of(std::move(file.bytes), file.name);
      included_size_ += file.bytes.size();
      if (included_size_ > max_file_size) {
        throw Error(
            fmt::format("the included files pass the limit of {} MiB", max_file_size >> 20U));
      }
    });
    ++depth_;
    current_.reset();
    read(included_.back().bytes, included_.back().name);
    current_.reset();
    --depth_;
  }

  void add_node(Place place, Node node) {
    std::optional<NodeId>& defined = ids_[ids_.number_of(node.id)].node;
    if (defined) {
      throw PlacedError(place, fmt::format("\"{}\" is already defined ({})", node.id,
                                           draft_.place_of(*defined).seen_from(place)));
    }
    current_ = defined = draft_.add(place, std::move(node));
    is_listed_.reset();
  }

  [[nodiscard]] End own_port(PortNumber number) const {
    if (!current_) throw Error("a port line must follow a Switch, Ca, Hca or Rt line");
    return {*current_, number};
  }

  void check_unlisted(Place place, End end) const {
    if (!is_listed_[raw(end.port)]) return;
    const auto earlier = std::ranges::find(listed_, end, &Listed::near);
    throw PlacedError(
        place, fmt::format(R"("{}" port {} is already cabled to "{}" ({}))", draft_[end.node].id,
                           raw(end.port), peer_of(*earlier), place_of(*earlier).seen_from(place)));
  }

  void add_port(const Line& line) {
    const PortLine stated = read_port_line(Cursor(line.text), settings_.rate_defaults());
    const bool has_rate = stated.stated != PortLine::Stated::no_rate;
    if (line.is_unfinished && origin_ != Guid::none && all_have_rates_ && !has_rate &&
        !listed_.empty()) {
      throw Error("the link's rate is missing");
    }
    all_have_rates_ = all_have_rates_ && has_rate;

    const End near = own_port(stated.number);
    Port& port = draft_.port(line.place, near);
    check_unlisted(line.place, near);
    is_listed_[raw(near.port)] = true;
    port.enabled = stated.enabled;
    if (stated.stated == PortLine::Stated::unknown_rate) draft_.set_rate(line.place, near, {});
    if (!draft_[near.node].is_switch()) {
      port.lid = stated.address.lid.value_or(Lid::none);
      port.lmc = stated.address.lmc.value_or(0);
      if (stated.guid) port_guids_.emplace_back(near, *stated.guid);
    }
    if (stated.vl_cap != 0) presets_.ports.push_back({near, {{"VLCap", stated.vl_cap}}});
    keep_for_resolving(line.place, near, stated);
  }

  void keep_for_resolving(Place place, End near, const PortLine& stated) {
    const std::string& prefix = settings_.module_name();
    listed_.push_back({.line = static_cast<std::uint32_t>(place.line),
                       .node = near.node,
                       .port = near.port,
                       .peer_port = stated.peer_port,
                       .module_size = static_cast<std::uint8_t>(prefix.size()),
                       .peer = prefix.empty()
                                   ? ids_.number_of(stated.peer)
                                   : ids_.number_of(fmt::format("{}#{}", prefix, stated.peer)),
                       .peer_guid = stated.peer_guid.value_or(Guid::none)});
  }

  void add_alias(Place place, Cursor cursor) {
    const End end = own_port(read_port_number(cursor));
    const std::string name =
        fmt::format("{}@{}", settings_.module_name(), cursor.expect_quoted("the alias"));
    if (!cursor.take("#")) cursor.expect_end();
    Port& port = draft_.port(place, end);
    if (!presets_.aliases.emplace(name, end).second) {
      throw PlacedError(place, fmt::format("the alias \"{}\" is already defined", name));
    }
    if (!is_listed_[raw(end.port)]) port.enabled = settings_.rate_defaults().rates();
  }

  /// The module's own node wins over one outside it.
  void resolve(const Listed& listed) {
    if (const std::optional<NodeId>& peer = ids_[listed.peer].node)
      return list_cable(listed, *peer);
    std::string name = peer_of(listed);
    if (const auto peer = ids_.node_with(name)) return list_cable(listed, *peer);
    if (name.starts_with('@')) name.insert(0, ids_[listed.peer].id, 0, listed.module_size);
    const auto alias = presets_.aliases.find(name);
    if (alias == presets_.aliases.end())
      return draft_.list_cable_to_missing(place_of(listed), name);
    draft_.state_cable(place_of(listed), listed.near(), alias->second);
  }

  void list_cable(const Listed& listed, NodeId peer) {
    const Place place = place_of(listed);
    const End far{peer, listed.peer_port};
    if (listed.peer_guid != Guid::none && !draft_[peer].is_switch())
      draft_.port(place, far).guid = listed.peer_guid;
    draft_.list_cable(place, listed.near(), far);
  }

  const ReadOptions& options_;
  Draft draft_;
  NetSettings settings_;
  Presets presets_;
  Guid origin_ = Guid::none;
  bool all_have_rates_ = true;

  /// A deque, since views refer to its contents.
  std::deque<File> included_;
  std::size_t included_size_ = 0;
  std::size_t depth_ = 0;

  NetIds ids_;
  LargeDeque<Listed> listed_;
  std::vector<std::pair<End, Guid>> port_guids_;
  // The node whose port lines are being read.
  std::optional<NodeId> current_;
  std::bitset<max_ports + 1> is_listed_;
};

}  // namespace

bool is_net_file_line(std::string_view line) {
  Cursor cursor(line);
  const Keyword keyword = cursor.take_letters();
  return (keyword == "include" || (node_type_of_keyword(keyword) && cursor.take_digits())) &&
         cursor.take("\"");
}

Topology read_net_file(std::string_view text, std::string_view file_name,
                       const ReadOptions& options) {
  NetReader reader(file_name, options);
  reader.read(text, file_name);
  return std::move(reader).finish();
}

}  // namespace ibtwin::topology
