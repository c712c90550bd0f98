#include "sim/topology/formats/text/fields.hpp"

#include <fmt/format.h>

#include <array>

namespace ibtwin::topology {

Lid port_lid(std::uint64_t value) {
  if (value > raw(Lid::permissive) || is_multicast(static_cast<Lid>(value))) {
    throw Error(fmt::format("LID {} is no unicast LID; a port's is below {}", value,
                            raw(Lid::first_multicast)));
  }
  return static_cast<Lid>(value);
}

Lid expect_lid(Cursor& cursor) {
  return port_lid(cursor.expect_number("a LID", 0, raw(Lid::permissive)));
}

Guid expect_guid(Cursor& cursor) { return Guid{cursor.expect_hex("a GUID", 0, UINT64_MAX)}; }

std::optional<NodeType> node_type_of_tag(std::string_view tag) {
  if (same_in_any_case(tag, "sw")) return NodeType::switch_node;
  if (same_in_any_case(tag, "ca")) return NodeType::adapter;
  if (same_in_any_case(tag, "rt")) return NodeType::router;
  return std::nullopt;
}

std::string id_from_guid(NodeType type, Guid guid) {
  return fmt::format("{}-{:016x}", "HSR"[raw(type) - 1U], raw(guid));
}

void fail_unknown_rate(std::string_view text) {
  throw Error(fmt::format(
      "unknown rate {}; write a width (1, 2, 4, 8, 12) and a speed (SDR to XDR), as in 4xEDR",
      excerpt(text)));
}

std::optional<Rate> rate_of(std::string_view width, std::string_view speed) {
  static constexpr std::array<std::pair<std::string_view, Speed>, 11> by_gigabits{
      {{"2", Speed::sdr},
       {"5", Speed::ddr},
       {"10", Speed::qdr},
       {"14", Speed::fdr},
       {"25", Speed::edr},
       {"50", Speed::hdr},
       {"53", Speed::hdr},
       {"100", Speed::ndr},
       {"106", Speed::ndr},
       {"200", Speed::xdr},
       {"212", Speed::xdr}}};
  std::string_view speed_name = speed;
  for (const auto& [gigabits, known] : by_gigabits) {
    if (gigabits == speed.substr(0, speed.find('.'))) speed_name = name(known);
  }
  const std::string text = std::string(width).append(speed_name);
  if (const auto rate = parse_rate(text)) return rate;
  if (text.find('?') != std::string::npos || contains_in_any_case(text, "undefined")) {
    return std::nullopt;
  }
  fail_unknown_rate(fmt::format("{} {}", width, speed));
}

}  // namespace ibtwin::topology
