// Whole InfiniBand packets, as ERF records in a pcap file: what analysers and ibdump write.
#pragma once

#include <string>

#include "sim/fabric/clock.hpp"
#include "sim/fabric/packet.hpp"

namespace ibtwin::inspect {

std::string pcap_header();

/// From the LRH to the VCRC (IBA vol. 1, 5.2).
std::string wire_bytes(const fabric::Packet& packet, unsigned lane);

/// `time` counts from 1970.
std::string pcap_record(const fabric::Packet& packet, unsigned lane, fabric::Time time);

}  // namespace ibtwin::inspect
