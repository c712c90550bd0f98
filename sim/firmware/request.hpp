// A Get or Set, as the code for one attribute sees it.
#pragma once

#include <optional>

#include "sim/fabric/fabric.hpp"
#include "sim/wire/performance.hpp"
#include "sim/wire/smp.hpp"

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
using PmaRequest = Request<wire::PmaData>;

/// No agent here redirects or sends traps, so there is nothing to set.
template <class Data>
wire::Status class_port_info(Request<Data>& request, unsigned class_version, unsigned mask = 0,
                             unsigned mask2 = 0) {
  namespace field = wire::class_port_info;
  if (request.is_set) return wire::Status::unsupported_attribute;
  request.data = {};
  request.data.set(field::base_version, 1);
  request.data.set(field::class_version, class_version);
  request.data.set(field::capability_mask, mask);
  request.data.set(field::capability_mask2, mask2);
  request.data.set(field::response_time,
                   request.fabric[request.end_port].info.get(wire::port_info::response_time));
  return wire::Status::ok;
}

/// Whether the node has been told to lack what the MAD asks for.
inline bool is_omitted(const fabric::Node& node, const wire::Mad& mad) {
  const wire::MgmtClass kind =
      wire::is_directed(mad) ? wire::MgmtClass::subnet : mad.get(wire::mad::mgmt_class);
  const wire::Attribute attribute = mad.get(wire::mad::attribute);
  return std::ranges::any_of(node.omissions, [&](const fabric::Omission& omission) {
    return omission.mgmt_class == kind && omission.attribute.value_or(attribute) == attribute;
  });
}

}  // namespace ibtwin::firmware
