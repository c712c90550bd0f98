#include "sim/host/sysfs/pci_function.hpp"

#include <fmt/format.h>
#include <linux/pci_regs.h>

namespace ibtwin::host {
namespace {

constexpr std::uint64_t region_size = 32U << 20U;

/// Scripts pair devices by equal `resource` files, so each function has a region of its own.
std::uint64_t region_start(const PciAddress& address) {
  constexpr std::uint64_t first = 0x2000'0000'0000;
  return first +
         region_size * ((address.domain & 0xffU) << 16U | address.bus << 8U | address.function);
}

std::string resource_text(const PciFunction& function) {
  // Linux's flags for prefetchable memory with a 64-bit address.
  constexpr std::uint64_t flags = 0x14'220c;
  const auto line = [](std::uint64_t start, std::uint64_t end, std::uint64_t kind) {
    return fmt::format("{:#018x} {:#018x} {:#018x}\n", start, end, kind);
  };
  const std::uint64_t start = region_start(function.address);
  std::string text =
      function.secondary_bus ? line(0, 0, 0) : line(start, start + region_size - 1, flags);
  // Six regions, the ROM, and six more for SR-IOV. A bridge has four windows too.
  for (unsigned count = function.secondary_bus ? 17 : 13; count > 1; --count) text += line(0, 0, 0);
  return text;
}

/// The first 256 bytes, which are all that lspci and hwloc need for the link and the buses.
class ConfigurationSpace {
 public:
  explicit ConfigurationSpace(const PciFunction& function) {
    put(PCI_VENDOR_ID, 2, function.vendor);
    put(PCI_DEVICE_ID, 2, function.device);
    put(PCI_COMMAND, 2, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
    put(PCI_REVISION_ID, 1, function.revision);
    put(PCI_CLASS_PROG, 3, function.class_code);
    if (function.secondary_bus) {
      put_bridge(function);
    } else {
      constexpr unsigned multifunction = 0x80;
      put(PCI_HEADER_TYPE, 1, function.is_multifunction ? multifunction : 0);
      put(PCI_BASE_ADDRESS_0, 8,
          region_start(function.address) | PCI_BASE_ADDRESS_MEM_TYPE_64 |
              PCI_BASE_ADDRESS_MEM_PREFETCH);
      put(PCI_SUBSYSTEM_VENDOR_ID, 2, function.vendor);
      put(PCI_SUBSYSTEM_ID, 2, function.subsystem_device);
    }
    if (function.best_link.generation != 0) put_express_capability(function);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  void put(unsigned offset, unsigned size, std::uint64_t value) {
    for (unsigned byte = 0; byte < size; ++byte)
      bytes_[offset + byte] = static_cast<char>(value >> (8 * byte));
  }

  void put_bridge(const PciFunction& function) {
    put(PCI_HEADER_TYPE, 1, PCI_HEADER_TYPE_BRIDGE);
    put(PCI_PRIMARY_BUS, 1, function.address.bus);
    put(PCI_SECONDARY_BUS, 1, function.secondary_bus.value_or(0));
    put(PCI_SUBORDINATE_BUS, 1, function.secondary_bus.value_or(0));
    // A window whose base is above its limit is closed.
    put(PCI_IO_BASE, 1, 0xf0);
    put(PCI_MEMORY_BASE, 2, 0xfff0);
    put(PCI_PREF_MEMORY_BASE, 2, 0xfff0);
  }

  void put_express_capability(const PciFunction& function) {
    constexpr unsigned start = 0x60;
    constexpr unsigned version = 2;
    const auto encode = [](topology::PcieLink link) { return link.lanes << 4U | link.generation; };
    const unsigned type = function.secondary_bus ? PCI_EXP_TYPE_ROOT_PORT : PCI_EXP_TYPE_ENDPOINT;
    put(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
    put(PCI_CAPABILITY_LIST, 1, start);
    put(start + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_EXP);
    put(start + PCI_EXP_FLAGS, 2, type << 4U | version);
    put(start + PCI_EXP_LNKCAP, 4, encode(function.best_link));
    put(start + PCI_EXP_LNKSTA, 2, encode(function.link));
    put(start + PCI_EXP_LNKCAP2, 4, ((1U << function.best_link.generation) - 1) << 1U);
    put(start + PCI_EXP_LNKCTL2, 2, function.best_link.generation);
  }

  std::string bytes_ = std::string(PCI_CFG_SPACE_SIZE, '\0');
};

void add_link_files(const Directory& directory, std::string_view which, topology::PcieLink link) {
  directory.fixed(fmt::format("{}_link_width", which), std::to_string(link.lanes));
  directory.fixed(fmt::format("{}_link_speed", which),
                  link.generation == 0
                      ? "Unknown"
                      : fmt::format("{} GT/s PCIe", pcie_speeds.at(link.generation - 1)));
}

void add_identity(const Directory& directory, const PciFunction& function) {
  // A bridge's header has no place for a subsystem.
  const unsigned subsystem_vendor = function.secondary_bus ? 0 : function.vendor;
  directory.fixed("vendor", fmt::format("{:#06x}", function.vendor));
  directory.fixed("device", fmt::format("{:#06x}", function.device));
  directory.fixed("subsystem_vendor", fmt::format("{:#06x}", subsystem_vendor));
  directory.fixed("subsystem_device", fmt::format("{:#06x}", function.subsystem_device));
  directory.fixed("class", fmt::format("{:#08x}", function.class_code));
  directory.fixed("revision", fmt::format("{:#04x}", function.revision));
  const std::string modalias =
      fmt::format("pci:v{:08X}d{:08X}sv{:08X}sd{:08X}bc{:02X}sc{:02X}i00", function.vendor,
                  function.device, subsystem_vendor, function.subsystem_device,
                  function.class_code >> 16U, function.class_code >> 8U & 0xffU);
  directory.fixed("modalias", modalias);
  directory.fixed(
      "uevent",
      fmt::format("DRIVER={}\nPCI_CLASS={:04X}\nPCI_ID={:04X}:{:04X}\n"
                  "PCI_SUBSYS_ID={:04X}:{:04X}\nPCI_SLOT_NAME={}\nMODALIAS={}",
                  function.driver, function.class_code, function.vendor, function.device,
                  subsystem_vendor, function.subsystem_device, function.address.text(), modalias));
}

}  // namespace

std::string PciAddress::text() const {
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, bus, function / 8, function % 8);
}

Directory add_pci_function(const Directory& parent, const Machine& machine,
                           const PciFunction& function) {
  const std::string name = function.address.text();
  Directory directory = parent.add_device("/sys/bus/pci/devices", name);
  const Directory driver = parent.at(fmt::format("/sys/bus/pci/drivers/{}", function.driver));
  driver.link(name, directory.real_path());
  directory.link("driver", driver.real_path());
  directory.link("subsystem", "/sys/bus/pci");

  add_identity(directory, function);
  directory.fixed("numa_node", std::to_string(function.numa_node));
  directory.fixed("local_cpus", machine.cpus_of(function.numa_node).mask);
  directory.fixed("local_cpulist", machine.cpus_of(function.numa_node).list);
  directory.fixed("enable", "1");
  directory.fixed("irq", "0");
  directory.add("resource", {.read = always(resource_text(function))});
  directory.add("config", {.read = always(ConfigurationSpace(function).bytes())});
  if (function.best_link.generation != 0) {
    add_link_files(directory, "max", function.best_link);
    add_link_files(directory, "current", function.link);
  }
  return directory;
}

}  // namespace ibtwin::host
