#include "sim/fabric/packets/burst.hpp"

namespace ibtwin::fabric {

std::uint32_t Burst::words_of(std::uint32_t packet) const {
  const std::size_t bytes = wire::lrh::Header::size +
                            (envelope.global ? wire::grh::Header::size : 0) +
                            wire::bth::Header::size + headers.extension_size(position_of(packet)) +
                            payload_of(packet).size() + wire::icrc_size;
  return static_cast<std::uint32_t>((bytes + 3) / 4);
}

std::uint32_t Burst::words() const {
  const std::uint32_t count = packets();
  if (count == 1) return words_of(0);
  // All between the first and the last are alike.
  return words_of(0) + (count - 2) * words_of(1) + words_of(count - 1);
}

wire::grh::Header global_header(const GlobalRoute& route, std::uint32_t words) {
  namespace grh = wire::grh;
  grh::Header header;
  header.set(grh::version, grh::version_6);
  header.set(grh::traffic_class, route.traffic_class);
  header.set(grh::flow_label, route.flow_label);
  header.set(grh::payload_length, 4 * words - wire::lrh::Header::size - grh::Header::size);
  header.set(grh::next_header, grh::bth_follows);
  header.set(grh::hop_limit, route.hop_limit);
  header.set(grh::source_prefix, route.source.prefix);
  header.set(grh::source_guid, route.source.guid);
  header.set(grh::destination_prefix, route.destination.prefix);
  header.set(grh::destination_guid, route.destination.guid);
  return header;
}

}  // namespace ibtwin::fabric
