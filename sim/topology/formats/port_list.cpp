#include "sim/topology/formats/port_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "sim/topology/formats/draft.hpp"
#include "sim/topology/formats/port_labels.hpp"
#include "sim/topology/formats/text/cursor.hpp"

namespace ibtwin::topology {
namespace {

/// What a line without GUIDs tells of a port.
using PortLook = std::tuple<Lid, PortNumber, std::string_view>;

PortLook look_of(const ListedPort& port) { return {port.lid, port.number, port.description}; }

class Assembler {
 public:
  Assembler(std::deque<PortRow> rows, std::string_view file_name, const ReadOptions& options)
      : rows_(std::move(rows)), options_(options), draft_(file_name, options) {}

  Topology run(AdapterRows adapters) && {
    settle_types();
    number_labelled_peers();
    for (std::size_t row = 0; row < rows_.size(); ++row) index(row);
    if (adapters != AdapterRows::always) add_unlisted_adapters(adapters);
    add_nodes();
    for (std::size_t row = 0; row < rows_.size(); ++row) add_port(row);
    const std::optional<std::size_t> gap = first_gap();
    Topology topology = std::move(draft_).finish();
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (const auto best = rows_[row].could_be)
        topology.set_could_be({nodes_[row], rows_[row].own.number}, *best);
    }
    if (gap) {
      warn(options_, rows_[*gap].place,
           fmt::format("the switch has no line for port {}; the file may be cut short or filtered",
                       raw(rows_[*gap].own.number) - 1));
    }
    return topology;
  }

 private:
  static constexpr std::size_t several = SIZE_MAX;

  /// The tools list all ports of a switch, cabled or not. Gives the row after a missing one.
  [[nodiscard]] std::optional<std::size_t> first_gap() const {
    for (std::size_t number = 0; number < rows_.size(); ++number) {
      const PortRow& row = rows_[number];
      const PortNumber before = port_number(raw(row.own.number) - 1U);
      if (row.type == NodeType::switch_node && before != PortNumber::management &&
          !by_guid_.contains({row.own.guid, before})) {
        return number;
      }
    }
    return std::nullopt;
  }

  void settle_types() {
    std::map<Guid, std::size_t> rows_by_guid;
    for (const PortRow& row : rows_) ++rows_by_guid[row.own.guid];
    for (PortRow& row : rows_) {
      const bool has_several = rows_by_guid[row.own.guid] > 1;
      row.type = row.type.value_or(has_several ? NodeType::switch_node : NodeType::adapter);
    }
  }

  void number_labelled_peers() {
    using Key = std::tuple<Guid, Lid, std::string_view, std::string_view>;
    const auto key_of = [](const ListedPort& port, Guid guid) {
      return guid == Guid::none ? Key{guid, port.lid, port.description, port.label}
                                : Key{guid, {}, {}, port.label};
    };
    std::map<Key, PortNumber> numbers;
    for (const PortRow& row : rows_) {
      if (row.own.label.empty()) continue;
      for (const Guid guid : {row.own.guid, Guid::none})
        numbers.emplace(key_of(row.own, guid), row.own.number);
    }
    for (PortRow& row : rows_) {
      if (!row.peer || row.peer->label.empty()) continue;
      const auto known = numbers.find(key_of(*row.peer, row.peer->guid));
      const auto number = known == numbers.end() ? port_of_label(row.peer->label) : known->second;
      if (!number) {
        throw PlacedError(row.place, fmt::format("no line says which port of \"{}\" is {}",
                                                 row.peer->description, excerpt(row.peer->label)));
      }
      row.peer->number = *number;
    }
  }

  void index(std::size_t number) {
    const PortRow& row = rows_[number];
    const auto [earlier, is_new] =
        by_guid_.emplace(std::pair(row.own.guid, row.own.number), number);
    if (!is_new) {
      throw PlacedError(row.place, fmt::format("port {} of {:#018x} is already listed (line {})",
                                               raw(row.own.number), raw(row.own.guid),
                                               rows_[earlier->second].place.line));
    }
    by_look_.emplace(look_of(row.own), number);
    if (!row.peer) return;
    const auto [same, is_first] =
        by_looks_.emplace(std::pair(look_of(row.own), look_of(*row.peer)), number);
    if (!is_first) same->second = several;
  }

  [[nodiscard]] std::optional<std::size_t> peer_row(const PortRow& row) const {
    const ListedPort& peer = *row.peer;
    if (peer.guid != Guid::none) {
      const auto found = by_guid_.find({peer.guid, peer.number});
      return found == by_guid_.end() ? std::nullopt : std::optional(found->second);
    }
    const auto mirror = by_looks_.find({look_of(peer), look_of(row.own)});
    if (mirror == by_looks_.end()) {
      const auto found = by_look_.find(look_of(peer));
      return found == by_look_.end() ? std::nullopt : std::optional(found->second);
    }
    if (mirror->second == several) {
      throw PlacedError(row.place, fmt::format("several ports have LID {} and the description "
                                               "\"{}\"; iblinkinfo -l tells them apart",
                                               raw(peer.lid), peer.description));
    }
    return mirror->second;
  }

  /// Old versions of iblinkinfo, and --switches-only, show adapters as peers alone.
  void add_unlisted_adapters(AdapterRows adapters) {
    constexpr PortNumber last_adapter_port{2};
    // Only a switch has one GUID on several ports.
    std::map<Guid, unsigned> cables_by_guid;
    for (const PortRow& row : rows_) {
      if (row.peer && row.peer->guid != Guid::none) ++cables_by_guid[row.peer->guid];
    }
    std::vector<std::size_t> dangling;
    for (std::size_t number = 0; number < rows_.size(); ++number) {
      const PortRow& row = rows_[number];
      if (row.type != NodeType::switch_node) return;
      if (!row.peer || peer_row(row)) continue;
      const bool is_of_switch =
          row.peer->number > last_adapter_port || cables_by_guid[row.peer->guid] > 1;
      if (is_of_switch && adapters == AdapterRows::mostly) return;
      if (!is_of_switch) dangling.push_back(number);
    }
    // The gap between the GUIDs keeps two such ports from being taken for one adapter's.
    constexpr std::uint64_t step = 16;
    std::uint64_t next_guid = first_guids[0];
    for (const std::size_t number : dangling) {
      PortRow& row = rows_[number];
      if (row.peer->guid == Guid::none) row.peer->guid = Guid{next_guid += step};
      rows_.push_back({row.place, NodeType::adapter, *row.peer, row.own, row.rate});
      index(rows_.size() - 1);
    }
    if (dangling.empty() || adapters == AdapterRows::never) return;
    warn(options_, rows_[dangling[0]].place,
         fmt::format("the file lists only switches; took {} for adapters",
                     counted(dangling.size(), "other peer")));
  }

  /// The row of the first port of the same adapter. Its ports' GUIDs rise in steps of 1 or 8.
  [[nodiscard]] std::size_t first_port_row(std::size_t number) const {
    const PortRow& row = rows_[number];
    for (unsigned port = 1; port < raw(row.own.number); ++port) {
      for (const unsigned step : {1U, 8U}) {
        const Guid guid{raw(row.own.guid) - step * (raw(row.own.number) - port)};
        const auto found = by_guid_.find({guid, port_number(port)});
        if (found == by_guid_.end()) continue;
        const PortRow& first = rows_[found->second];
        if (first.type == row.type && first.own.description == row.own.description) {
          return found->second;
        }
      }
    }
    return number;
  }

  void add_nodes() {
    std::vector<Guid> node_guids;
    std::map<Guid, unsigned> port_counts;
    for (std::size_t number = 0; number < rows_.size(); ++number) {
      const bool is_switch = rows_[number].type == NodeType::switch_node;
      node_guids.push_back(rows_[is_switch ? number : first_port_row(number)].own.guid);
      unsigned& count = port_counts[node_guids.back()];
      count = std::max<unsigned>(count, raw(rows_[number].own.number));
    }
    std::map<Guid, NodeId> ids;
    for (const PortRow& row : rows_) {
      const Guid guid = node_guids[nodes_.size()];
      if (!ids.contains(guid)) {
        ids[guid] = draft_.add(row.place, *row.type, guid, row.own.description, port_counts[guid]);
      }
      nodes_.push_back(ids[guid]);
      if (draft_[nodes_.back()].type != row.type) {
        throw PlacedError(row.place, fmt::format("{:#018x} is another kind of node on line {}",
                                                 raw(guid), draft_.place_of(nodes_.back()).line));
      }
    }
  }

  void add_port(std::size_t number) {
    const PortRow& row = rows_[number];
    const End near{nodes_[number], row.own.number};
    Port& addressed = draft_.end_port(row.place, near);
    addressed.guid = row.own.guid;
    addressed.lid = row.own.lid;
    if (!row.peer) return;
    draft_.set_rate(row.place, near, row.rate);
    if (const auto far = peer_row(row)) {
      return draft_.list_cable(row.place, near, {nodes_[*far], row.peer->number});
    }
    draft_.list_cable_to_missing(
        row.place, row.peer->guid == Guid::none
                       ? fmt::format("{} (LID {})", row.peer->description, raw(row.peer->lid))
                       : fmt::format("{} ({:#018x})", row.peer->description, raw(row.peer->guid)));
  }

  std::deque<PortRow> rows_;
  const ReadOptions& options_;
  Draft draft_;
  /// By row.
  std::vector<NodeId> nodes_;
  std::map<std::pair<Guid, PortNumber>, std::size_t> by_guid_;
  std::map<PortLook, std::size_t> by_look_;
  std::map<std::pair<PortLook, PortLook>, std::size_t> by_looks_;
};

}  // namespace

Topology assemble(std::deque<PortRow> rows, AdapterRows adapters, std::string_view file_name,
                  const ReadOptions& options) {
  return Assembler(std::move(rows), file_name, options).run(adapters);
}

}  // namespace ibtwin::topology
