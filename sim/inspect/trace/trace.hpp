// What became of each MAD: the events of a trace, their filter, and their text.
#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "sim/fabric/observer.hpp"
#include "sim/inspect/names.hpp"
#include "sim/wire/mad_filter.hpp"

namespace ibtwin::inspect {

struct TraceEvent {
  enum class Kind : std::uint8_t { delivered, dropped, reassembled, timeout };
  static constexpr std::array<std::string_view, 4> kind_names{"delivered", "dropped", "reassembled",
                                                              "timeout"};

  Kind kind{};
  fabric::Time time{};
  /// For a reassembled message, its first segment.
  fabric::Packet packet;
  /// The end port that took it, if one did.
  fabric::PortId receiver = fabric::PortId::none;
  /// Where and why it was dropped.
  fabric::PortId place = fabric::PortId::none;
  fabric::Loss reason{};
  /// Of a reassembled message.
  std::uint32_t segments = 0;
  std::size_t length = 0;
};

/// An event must fit all that is given.
struct TraceFilter {
  /// One of these is its sender, its receiver, or where it was dropped.
  std::vector<NodeId> nodes;
  std::optional<TraceEvent::Kind> kind;
  wire::MadFilter header;
  /// A number below 2^32 is compared with the lower half, which is the program's own.
  std::optional<std::uint64_t> tid;

  [[nodiscard]] bool passes(const TraceEvent& event, const fabric::Fabric& fabric) const;
};

/// One line, without its end.
std::string trace_line(const TraceEvent& event, const Names& names);
/// Every event has the same keys; those that do not apply are null.
nlohmann::ordered_json trace_json(const TraceEvent& event, const Names& names);

}  // namespace ibtwin::inspect
