// A Get or Set, as the code for one attribute sees it.
#pragma once

#include <optional>

#include "ibtwin/fabric/fabric.hpp"
#include "ibtwin/wire/smp.hpp"

namespace ibtwin::firmware {

/// `data` comes in as the request's attribute and goes out as the response's.
template <class Data>
struct Request {
  Request(fabric::Fabric& target, const fabric::Arrival& arrival, std::size_t data_offset)
      : fabric(target),
        node(target.node_of(arrival.port)),
        end_port(arrival.port),
        entry(arrival.entry),
        attribute(arrival.packet.mad.get(wire::mad::attribute)),
        modifier(arrival.packet.mad.get(wire::mad::modifier)),
        is_set(arrival.packet.mad.get(wire::mad::method) == wire::Method::set),
        data(arrival.packet.mad.part<Data>(data_offset)) {}

  /// The port that a number in the request names. On an adapter 0 means the one it came in by.
  [[nodiscard]] std::optional<fabric::PortId> port(unsigned number) const {
    if (number == 0) return end_port;
    if (number > node.port_count) return std::nullopt;
    return node.port(port_number(number));
  }

  /// `width` bits of the attribute modifier, from bit `lowest` up.
  [[nodiscard]] unsigned modifier_bits(unsigned lowest, unsigned width) const {
    return (modifier >> lowest) & ((1U << width) - 1);
  }

  fabric::Fabric& fabric;
  fabric::Node& node;
  fabric::PortId end_port;
  PortNumber entry;
  wire::Attribute attribute;
  std::uint32_t modifier;
  bool is_set;
  Data data;
};

using SmpRequest = Request<wire::SmpData>;

}  // namespace ibtwin::firmware
