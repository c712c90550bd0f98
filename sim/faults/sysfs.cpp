// Faults that only a host's sysfs shows.
#include "sim/host/sysfs/sysfs.hpp"

#include <algorithm>
#include <bit>
#include <cctype>

#include "sim/faults/active_faults.hpp"
#include "sim/host/sysfs/pci_function.hpp"

namespace ibtwin::faults {
namespace {

using host::pcie_speeds;

constexpr unsigned max_pcie_lanes = 16;

unsigned pcie_generation(const Arguments& arguments) {
  const double speed = arguments.real("speed", 2.5, 64);
  const auto* found = std::ranges::find(pcie_speeds, fmt::format("{:.1f}", speed));
  if (found == pcie_speeds.end()) arguments.refuse("speed", "2.5, 5, 8, 16, 32 or 64");
  return static_cast<unsigned>(found - pcie_speeds.begin()) + 1;
}

Fault load_degrade_pcie(const Arguments& arguments, const Names& names) {
  const NodeId node = names.node(arguments.text("node"));
  const fabric::Node& live = names.fabric()[node];
  if (live.type != NodeType::adapter || live.model->pci.link.generation == 0)
    arguments.refuse("node", "an adapter with a PCI Express link");
  if (!arguments.has("width") && !arguments.has("speed"))
    throw Error("degrade-pcie: give a width, a speed or both");
  topology::PcieLink limit = live.model->pci.link;
  if (arguments.has("speed")) limit.generation = pcie_generation(arguments);
  if (arguments.has("width")) limit.lanes = arguments.integer("width", 1, max_pcie_lanes);
  if (!std::has_single_bit(limit.lanes)) arguments.refuse("width", "1, 2, 4, 8 or 16");
  return DegradePcie{.node = node, .limit = limit};
}

Fault load_set_file(const Arguments& arguments, const Names& names) {
  // A page, less the byte with which Linux ends it.
  constexpr std::size_t max_attribute = 4095;
  const std::string bytes = arguments.text("text") + (arguments.flag("no_newline") ? "" : "\n");
  if (bytes.size() > max_attribute)
    throw Error("set-file: a file of sysfs holds at most 4095 bytes");
  return SetFile{.chosen = {.host = names.host(arguments.text("host")),
                            .file = arguments.text("file"),
                            .bytes = bytes,
                            .is_created = arguments.flag("create")}};
}

Fault load_no_pma_text(const Arguments& arguments, const Names& names) {
  return NoPmaText{.host = names.host(arguments.text("host"))};
}

/// A new file needs a name that a directory can hold and the preload library can pass on, and a
/// folder to go into.
bool may_create(std::string_view ending) {
  constexpr std::size_t max_name = 32;
  const std::string_view name = ending.substr(ending.rfind('/') + 1);
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  return ending.rfind('/') > 0 && !name.empty() && name.size() <= max_name &&
         std::ranges::all_of(name, is_plain);
}

}  // namespace

Saved DegradePcie::save(const Names& names) const {
  return {"degrade-pcie",
          {{"node", names.id_of(node)},
           {"width", limit.lanes},
           {"speed", pcie_speeds.at(limit.generation - 1)}}};
}

void DegradePcie::apply(Context& context) const {
  context.kernel.sysfs_state.pcie_limits[node] = limit;
  context.cabling.on_devices_changed(context.kernel.hosts().host_of(node));
}

void DegradePcie::undo(Context& context) const {
  context.kernel.sysfs_state.pcie_limits.erase(node);
  context.cabling.on_devices_changed(context.kernel.hosts().host_of(node));
}

Saved SetFile::save(const Names& names) const {
  return {"set-file",
          {{"host", names.id_of(chosen.host)},
           {"file", chosen.file},
           {"text", chosen.bytes},
           {"no_newline", true},
           {"create", chosen.is_created}}};
}

void SetFile::apply(Context& context) {
  const std::string typed = chosen.file;
  chosen.file = host::Sysfs(context.kernel, chosen.host).ending_of(typed);
  if (chosen.is_created && !may_create(chosen.file)) {
    throw Error(
        "set-file: a new file is FOLDER/NAME, with a name of up to 32 letters, digits, _ "
        "and -, not \"" +
        typed + '"');
  }
  auto& files = context.kernel.sysfs_state.chosen_files;
  files[context.id] = chosen;
  if (!host::Sysfs(context.kernel, chosen.host).has_attribute_ending(chosen.file)) {
    files.erase(context.id);
    throw Error(fmt::format(
        "set-file: file must be the end of a path in the host's sysfs, such as mlx5_0/fw_ver, not "
        "\"{}\"; --create adds a file to a folder that is there",
        typed));
  }
  context.cabling.on_devices_changed(chosen.host);
}

/// The file may be missing just now, if its adapter is off.
void SetFile::resume(Context& context, const Json& /*state*/) const {
  if (!chosen.file.starts_with('/') || (chosen.is_created && !may_create(chosen.file)))
    throw Error("its file has an impossible name");
  context.kernel.sysfs_state.chosen_files[context.id] = chosen;
}

void SetFile::undo(Context& context) const {
  context.kernel.sysfs_state.chosen_files.erase(context.id);
  context.cabling.on_devices_changed(chosen.host);
}

Saved NoPmaText::save(const Names& names) const {
  return {"no-pma-text", {{"host", names.id_of(host)}}};
}

void NoPmaText::apply(Context& context) const {
  context.kernel.sysfs_state.with_no_pma_text.insert(host);
  context.cabling.on_devices_changed(host);
}

void NoPmaText::undo(Context& context) const {
  context.kernel.sysfs_state.with_no_pma_text.erase(host);
  context.cabling.on_devices_changed(host);
}

Kinds sysfs_faults() {
  const Parameter host{"host", Use::required, "Its programs see it"};
  return {{"degrade-pcie",
           "Let an adapter's PCI Express link run narrow or slow",
           "degrade-pcie host1 --width 8",
           {{"node", Use::required, "An adapter"},
            {"width", Use::option, "At most this many lanes"},
            {"speed", Use::option, "At most this many GT/s"}},
           load_degrade_pcie},
          {"set-file",
           "Give a sysfs file contents of your choice",
           "set-file host1 fw_ver 1.2.3",
           {host,
            {"file", Use::required, "Its path, or the end of it"},
            {"text", Use::required, "What it holds"},
            {"no_newline", Use::flag, "Add no newline to the text"},
            {"create", Use::flag, "Add the file where it is missing"}},
           load_set_file},
          {"no-pma-text",
           "Let a counter whose query fails read \"N/A (no PMA)\", as on old kernels",
           "no-pma-text host1",
           {host},
           load_no_pma_text}};
}

}  // namespace ibtwin::faults
