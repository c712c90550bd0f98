#include "sim/host/mad/address.hpp"

#include <endian.h>

#include <cstring>

namespace ibtwin::host {
namespace {

struct RawGid {
  std::uint64_t prefix;
  std::uint64_t guid;
};

Gid read_gid(const Header& header) {
  RawGid gid{};
  std::memcpy(&gid, header.gid, sizeof gid);
  return {.prefix = be64toh(gid.prefix), .guid = Guid{be64toh(gid.guid)}};
}

void write_gid(Header& header, const Gid& gid) {
  const RawGid bytes{.prefix = htobe64(gid.prefix), .guid = htobe64(raw(gid.guid))};
  std::memcpy(header.gid, &bytes, sizeof bytes);
}

}  // namespace

std::errc check_address(const fabric::Port& port, const Header& header, bool is_ethernet) {
  if (header.grh_present == 0) return is_ethernet ? std::errc::invalid_argument : ok;
  if (header.gid_index >= port.info.get(wire::port_info::guid_cap)) {
    return std::errc::invalid_argument;
  }
  return port.gid(header.gid_index).guid == Guid::none ? std::errc::no_message_available : ok;
}

fabric::Envelope envelope_for(const fabric::Port& port, QpNumber source, const Header& header) {
  const bool is_smp = source == QpNumber::smi;
  const Lid destination{be16toh(header.lid)};
  fabric::Envelope envelope{
      .source = is_smp && destination == Lid::permissive ? destination : port.lid(header.path_bits),
      .destination = destination,
      .sl = static_cast<std::uint8_t>(header.sl & 0xfU),
      .p_key = is_smp ? PKey::full_default : port.tables().p_keys[header.pkey_index],
      .source_qp = source,
      .destination_qp = QpNumber{be32toh(header.qpn) & 0xff'ffffU},
      .q_key = is_smp ? 0 : gsi_q_key};
  if (header.grh_present != 0) {
    envelope.global = {.source = port.gid(header.gid_index),
                       .destination = read_gid(header),
                       .flow_label = be32toh(header.flow_label) & 0xf'ffffU,
                       .traffic_class = header.traffic_class,
                       .hop_limit = header.hop_limit};
  }
  return envelope;
}

Header header_for(const fabric::Port& port, const fabric::Arrival& arrival) {
  const fabric::Envelope& envelope = arrival.packet.envelope;
  Header header{};
  header.qpn = htobe32(raw(envelope.source_qp));
  header.lid = htobe16(raw(envelope.source));
  header.sl = envelope.sl;
  header.pkey_index = arrival.p_key_index;
  if (envelope.destination != Lid::permissive) {
    header.path_bits = static_cast<std::uint8_t>(raw(envelope.destination) & port.path_mask());
  }
  if (const auto& global = envelope.global) {
    header.grh_present = 1;
    header.gid_index = static_cast<std::uint8_t>(port.gid_index(global->destination).value_or(0));
    header.hop_limit = UINT8_MAX;
    header.traffic_class = global->traffic_class;
    header.flow_label = htobe32(global->flow_label);
    write_gid(header, global->source);
  }
  return header;
}

}  // namespace ibtwin::host
