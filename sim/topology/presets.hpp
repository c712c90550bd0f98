// What a file may carry besides nodes and cables, as plain data for others to act on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ibtwin::topology {

/// A net file's `do` line.
struct Command {
  /// "FILE:LINE"
  std::string place;
  /// In the language of ibsim's console, without the `do`.
  std::string text;

  bool operator==(const Command&) const = default;
};

/// By the names that the InfiniBand specification gives them, such as "MTUCap".
using NamedValues = std::map<std::string, std::uint64_t, std::less<>>;

struct PortPreset {
  End port;
  /// Fields of PortInfo, in their encodings. A node's own, of NodeInfo and SwitchInfo, may stand
  /// with any of its ports.
  NamedValues settings;
  NamedValues counters;
  /// The start of the P_Key table. Empty if the file does not state it.
  std::vector<PKey> p_keys;

  bool operator==(const PortPreset&) const = default;
};

struct ForwardingTable {
  NodeId node{};
  /// By LID, with PortNumber::none where there is no route.
  std::vector<PortNumber> exits;

  bool operator==(const ForwardingTable&) const = default;
};

struct Presets {
  /// To be run in this order, once all cables are connected.
  std::vector<Command> commands;
  /// A net file's names for ports, "MODULE@ALIAS", which commands may use.
  std::map<std::string, End> aliases;
  std::vector<PortPreset> ports;
  std::vector<ForwardingTable> tables;
  /// The JSON text of a snapshot's "state", or empty.
  std::string state;
  /// For messages about it. Empty if it came from no file.
  std::string state_file;

  bool operator==(const Presets&) const = default;
};

}  // namespace ibtwin::topology
