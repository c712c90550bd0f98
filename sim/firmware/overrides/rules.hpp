// The ways in which a user can change what a node does with MADs.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "sim/fabric/clock.hpp"
#include "sim/wire/field_names.hpp"
#include "sim/wire/mad_filter.hpp"

namespace ibtwin::firmware {

struct FieldValue {
  wire::DataField field;
  /// Whichever of the two the field holds.
  std::uint64_t number = 0;
  std::string text;

  /// Does nothing if the field lies beyond the data of the MAD's class.
  void write_to(wire::Mad& mad) const;
  bool operator==(const FieldValue&) const = default;
};

/// Keeps MADs as they arrive, until the user lets each go on.
struct Hold {
  /// Only those that this node sent.
  std::optional<NodeId> sender;
  bool operator==(const Hold&) const = default;
};

/// The firmware serves one request at a time.
struct Service {
  fabric::Time time{};
  /// How many can wait for each of QP0 and QP1, beside the one that is being served.
  std::size_t queue_size = 0;
  bool operator==(const Service&) const = default;
};

/// Keeps requests where the firmware would answer them, for the user to answer.
struct TakeOver {
  bool operator==(const TakeOver&) const = default;
};

/// Changes the answers that have no error status.
struct Patch {
  FieldValue value;
  /// Only answers about this port, or with this attribute modifier.
  std::optional<PortNumber> port;
  std::optional<std::uint32_t> modifier;
  bool operator==(const Patch&) const = default;
};

struct Rule {
  /// Only a hold may be for all nodes.
  std::optional<NodeId> node;
  wire::MadFilter filter;
  std::uint64_t max_hits = UINT64_MAX;
  /// In the order in which a MAD meets them.
  std::variant<Hold, Service, TakeOver, Patch> action;

  bool operator==(const Rule&) const = default;
};

}  // namespace ibtwin::firmware
