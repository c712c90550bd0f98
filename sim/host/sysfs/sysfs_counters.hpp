// The files of ports/N/counters. As in Linux, reading one asks the port's performance agent.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sim/fabric/fabric.hpp"

namespace ibtwin::host {

struct CounterFile {
  std::string_view name;
  wire::Attribute attribute;
  wire::Bits place;
};

std::span<const CounterFile> counter_files();
std::string read_counter(fabric::Fabric& fabric, fabric::PortId port, const CounterFile& file);

}  // namespace ibtwin::host
