#include "sim/host/cm/port.hpp"

#include "sim/host/cm/socket_address.hpp"

namespace ibtwin::host::cm {

namespace path_record = wire::sa::path_record;

Port::Port(Kernel& kernel, const Interface& interface)
    : kernel_(kernel),
      interface_(interface),
      sa_(kernel, interface.port),
      groups_(*this, kernel.fabric().clock()),
      registered_lid_(is_active() ? live().lid() : Lid::none),
      reset_groups_(kernel.fabric().clock(), [this] { groups_.reset(); }) {}

bool Port::is_present() const {
  return host::is_present(kernel_.fabric(), *interface_.port.device);
}

Guid Port::node_guid() const { return node_guid_of(kernel_.fabric(), *interface_.port.device); }

PKey Port::p_key() const {
  constexpr unsigned full_member = 0x8000;
  return static_cast<PKey>(raw(live().tables().p_keys[0]) | full_member);
}

std::optional<fabric::Envelope> Port::envelope_along(const Path& path) const {
  using namespace path_record;
  const auto index = find_p_key(live(), path.get(path_record::p_key));
  if (!index || !live().gid_index(get_gid(path, source_gid))) return std::nullopt;
  fabric::Envelope envelope{.source = live().lid(raw(path.get(source_lid))),
                            .destination = path.get(destination_lid),
                            .sl = static_cast<std::uint8_t>(path.get(sl)),
                            .p_key = live().tables().p_keys[*index],
                            .source_qp = QpNumber::gsi,
                            .destination_qp = QpNumber::gsi,
                            .q_key = gsi_q_key,
                            .origin = id()};
  if (path.get(hop_limit) == 0) return envelope;
  envelope.global = {.source = get_gid(path, source_gid),
                     .destination = get_gid(path, destination_gid),
                     .flow_label = path.get(flow_label),
                     .traffic_class = static_cast<std::uint8_t>(path.get(traffic_class)),
                     .hop_limit = static_cast<std::uint8_t>(path.get(hop_limit))};
  return envelope;
}

ib_uverbs_ah_attr Port::address_along(const Path& path) const {
  using namespace path_record;
  const auto byte = [&](wire::Bits field) {
    return static_cast<std::uint8_t>(path.get_bits(field));
  };
  ib_uverbs_ah_attr address{
      .dlid = raw(path.get(destination_lid)),
      .sl = byte(sl),
      .src_path_bits = static_cast<std::uint8_t>(raw(path.get(source_lid)) & live().path_mask()),
      .static_rate = byte(rate.value()),
      .port_num = raw(interface_.port.number)};
  if (path.get(hop_limit) == 0) return address;
  address.is_global = 1;
  address.grh = {.flow_label = path.get(flow_label),
                 .sgid_index = static_cast<std::uint8_t>(
                     live().gid_index(get_gid(path, source_gid)).value_or(0)),
                 .hop_limit = byte(hop_limit),
                 .traffic_class = byte(traffic_class)};
  std::ranges::copy(to_bytes(get_gid(path, destination_gid)).bytes, address.grh.dgid);
  return address;
}

ib_uverbs_ah_attr Port::address_of_group(const wire::sa::Record& membership) const {
  using namespace wire::sa::member_record;
  const auto byte = [&](wire::Bits field) {
    return static_cast<std::uint8_t>(membership.get_bits(field));
  };
  ib_uverbs_ah_attr address{.grh = {.flow_label = membership.get(flow_label),
                                    .hop_limit = byte(hop_limit),
                                    .traffic_class = byte(traffic_class)},
                            .dlid = raw(membership.get(lid)),
                            .sl = byte(sl),
                            .static_rate = byte(rate.value()),
                            .is_global = 1,
                            .port_num = raw(interface_.port.number)};
  std::ranges::copy(to_bytes(get_gid(membership, group_gid)).bytes, address.grh.dgid);
  return address;
}

void Port::send(const fabric::Envelope& envelope, const wire::Mad& message) {
  kernel_.mad_port(interface_.port).transmit({.envelope = envelope, .mad = message});
}

void Port::note_change(bool must_reregister) {
  const Lid lid = is_active() ? live().lid() : Lid::none;
  if (std::exchange(registered_lid_, lid) != lid || must_reregister) reset_groups_.start_soon();
}

}  // namespace ibtwin::host::cm
