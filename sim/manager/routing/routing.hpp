// A subnet's unicast routes.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/manager/routing/table_writer.hpp"

namespace ibtwin::manager {

/// The tables depend only on the present links and LIDs, not on how these came about. After a
/// change, it writes just the entries that may differ.
class Routing {
 public:
  explicit Routing(fabric::Fabric& fabric) : fabric_(fabric) {}

  /// After any change. `top` is the highest LID.
  void route(SwitchGraph graph, Lid top);
  /// Writes only the tables that are empty, and in the others the entries for the end ports
  /// `renumbered`.
  void complete(SwitchGraph graph, Lid top, std::span<const fabric::PortId> renumbered);
  /// Somebody else may have written to the tables, so the next route() writes all of them.
  void distrust_tables() { owns_tables_ = false; }
  /// Whether the tables are as route() would write them. The next two methods need that.
  [[nodiscard]] bool owns_tables() const { return owns_tables_; }

  /// After these links between switches have gone up or down. If they split the subnet, it changes
  /// nothing and gives false.
  bool update_links(std::span<const fabric::PortId> links);
  /// After adapters have come to these switches, or left them.
  void update_adapters(std::span<const NodeId> switches, Lid top);

  [[nodiscard]] const SwitchGraph& graph() const { return graph_; }
  /// About how many table entries and links it has visited since the last call.
  std::uint64_t take_work() { return std::exchange(work_, 0); }

 private:
  using Switches = std::vector<std::uint32_t>;

  void route_all();
  /// `new_targets` lists the destinations whose entries must be written in any case.
  void route_changes(const SwitchGraph& old, const Switches& new_targets);
  void search_and_write(const Switches& destinations, const std::vector<bool>& is_wanted);
  void rewrite_tables(const Switches& switches);

  void number_host_ports();
  [[nodiscard]] std::vector<Target> list_targets(std::uint32_t index) const;
  /// Deletes the entries for targets that have left these switches. Gives those with new targets.
  Switches update_targets(const Switches& switches);

  void set_top(Lid top);
  std::span<PortNumber> table(std::uint32_t index);
  void clear_table(std::uint32_t index);

  fabric::Fabric& fabric_;
  SwitchGraph graph_;
  Distances distances_;
  /// By switch, as the tables have them.
  std::vector<std::vector<Target>> targets_;
  /// A host's port keeps its ordinal, so that its absence moves no routes to other ports.
  std::unordered_map<fabric::PortId, std::uint32_t> ordinals_;
  Lid top_ = Lid::none;
  bool owns_tables_ = false;
  std::uint64_t work_ = 0;
};

}  // namespace ibtwin::manager
