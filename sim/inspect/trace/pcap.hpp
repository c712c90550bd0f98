// InfiniBand packets, as ERF records in a pcap file: what analysers and ibdump write.
#pragma once

#include <string>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/packets/burst.hpp"

namespace ibtwin::inspect {

std::string pcap_header();

/// `time` counts from 1970.
std::string pcap_record(const fabric::Packet& packet, unsigned lane, fabric::Time time);
/// For one packet of a burst. A longer payload is cut off, and the CRCs with it.
std::string pcap_record(const fabric::Burst& burst, std::uint32_t packet, unsigned lane,
                        fabric::Time time, std::size_t max_payload);

}  // namespace ibtwin::inspect
