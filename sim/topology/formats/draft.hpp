// A topology as a file states it: line by line, and perhaps incomplete or at odds with itself.
#pragma once

#include <array>
#include <boost/container/deque.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/topology/formats/reading.hpp"

namespace ibtwin::topology {

/// The blocks of std::deque have 512 bytes, which for a large file means a malloc every few lines.
template <class Entry>
using LargeDeque =
    boost::container::deque<Entry, void,
                            boost::container::deque_options_t<boost::container::block_size<256>>>;

/// Its methods throw PlacedError. The names in its places must outlive it.
class Draft {
 public:
  Draft(std::string_view file_name, const ReadOptions& options)
      : file_name_(file_name), options_(options) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  NodeId add(Place place, Node node);
  /// A node of a format that has no ids, and knows nodes by their GUIDs.
  NodeId add(Place place, NodeType type, Guid guid, std::string_view description, unsigned ports);
  /// A node of a plan, which knows nodes by their names. It gets the next default GUIDs.
  NodeId add_planned(Place place, NodeType type, const std::string& name, unsigned ports);
  [[nodiscard]] std::size_t size() const { return places_.size(); }
  Node& operator[](NodeId id) { return nodes_[raw(id)]; }
  const Node& operator[](NodeId id) const { return nodes_[raw(id)]; }
  [[nodiscard]] Place place_of(NodeId id) const { return places_[raw(id)]; }
  /// Throws if the node has no such port.
  Port& port(Place place, End end);
  /// The port with the LID and the GUID: on a switch, port 0.
  Port& end_port(Place place, End end);
  /// An unknown rate leaves the port at 4xSDR, with a warning.
  void set_rate(Place place, End end, std::optional<Rate> rate);

  /// A cable as one of its ends lists it. The other end must list it too.
  void list_cable(Place place, End near, End far);
  /// A cable that the file lists only once.
  void state_cable(Place place, End near, End far);
  /// A cable to a node that the file does not describe.
  void list_cable_to_missing(Place place, std::string_view peer);
  [[nodiscard]] bool is_listed(End end) const;

  Topology finish() &&;

 private:
  struct Cable {
    Place place;
    End near;
    End far;
    /// The file lists this end before the other.
    bool is_first = false;
  };
  /// The cables to nodes that the file does not describe.
  struct Missing {
    Place first;
    /// As many of the peers as a message names.
    std::vector<std::string> named;
    /// For each cable, the hash of its peer. The names could take as much memory as the file.
    std::vector<std::size_t> hashes;
  };

  [[nodiscard]] std::size_t port_count() const { return cable_by_port_.size() - size(); }
  void check_port(Place place, End end) const;
  [[nodiscard]] std::size_t port_index(End end) const;
  [[nodiscard]] const Cable* cable_at(End end) const;
  [[nodiscard]] std::string name(End end) const;
  [[nodiscard]] std::string disagreement(const Cable& cable) const;
  void report_missing();
  [[nodiscard]] std::vector<const Cable*> agreed_cables() const;

  std::string_view file_name_;
  const ReadOptions& options_;
  LargeDeque<Node> nodes_;
  std::vector<Place> places_;
  LargeDeque<Cable> cables_;
  /// For each node, and one past the last, where its ports begin in `cable_by_port_`. It is apart
  /// from the nodes, so that looking at a cable's far end stays within the processor's cache.
  std::vector<std::uint32_t> first_ports_{0};
  std::vector<const Cable*> cable_by_port_;
  Missing missing_;
  std::vector<Place> unknown_rates_;
  std::vector<Place> long_descriptions_;
  std::array<std::uint64_t, 3> next_guids_ = first_guids;
};

}  // namespace ibtwin::topology
