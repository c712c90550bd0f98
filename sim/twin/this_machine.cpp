#include "sim/twin/this_machine.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <set>

namespace ibtwin::twin {
namespace {

/// The numbers that follow `prefix` in the names of a folder, which need not exist.
std::set<unsigned> numbers_in(const char* folder, std::string_view prefix, int base = 10) {
  std::set<unsigned> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    unsigned number = 0;
    if (name.starts_with(prefix) &&
        std::from_chars(&name[prefix.size()], name.data() + name.size(), number, base).ec ==
            std::errc{}) {
      numbers.insert(number);
    }
  }
  return numbers;
}

unsigned first_free_interface(std::string_view prefix) {
  const std::set<unsigned> taken = numbers_in("/sys/class/net", prefix);
  return taken.empty() ? 0 : *taken.rbegin() + 1;
}

host::Machine::Cpus first_cpus(unsigned count) {
  constexpr unsigned group = 32;
  const unsigned in_highest = (count - 1) % group + 1;
  std::string mask = fmt::format("{:x}", (std::uint64_t{1} << in_highest) - 1);
  for (unsigned done = in_highest; done < count; done += group) mask += ",ffffffff";
  return {.mask = mask, .list = count == 1 ? "0" : fmt::format("0-{}", count - 1)};
}

}  // namespace

host::Machine this_machine() {
  host::Machine machine{
      .first_free_ib = first_free_interface("ib"),
      .first_free_eth = first_free_interface("eth"),
      .all_cpus = first_cpus(static_cast<unsigned>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L)))};
  constexpr unsigned domains_needed = 0x100;
  for (const unsigned taken : numbers_in("/sys/bus/pci/devices", "", 16)) {
    if (taken / domains_needed == machine.free_pci_domain / domains_needed)
      machine.free_pci_domain += domains_needed;
  }
  for (const unsigned node : numbers_in("/sys/devices/system/node", "node")) {
    host::Machine::Cpus cpus;
    const std::string folder = fmt::format("/sys/devices/system/node/node{}/", node);
    // A node of memory alone has an empty list.
    if (std::ifstream(folder + "cpumap") >> cpus.mask &&
        std::ifstream(folder + "cpulist") >> cpus.list)
      machine.numa_nodes[static_cast<int>(node)] = cpus;
  }
  return machine;
}

}  // namespace ibtwin::twin
