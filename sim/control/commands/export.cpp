// A host's sysfs for programs that the shim cannot reach.
#include <boost/algorithm/hex.hpp>
#include <cerrno>

#include "sim/control/command.hpp"
#include "sim/control/sysfs_copy.hpp"
#include "sim/host/sysfs/sysfs.hpp"

namespace ibtwin::control {
namespace {

/// The nearest that a plain file comes to an attribute with that errno from `fail-file`.
std::optional<SysfsCopy::Entry> failing_file(int error) {
  if (error == ENOENT) return std::nullopt;
  if (error == EACCES || error == EPERM) return SysfsCopy::Entry{.is_readable = false};
  // A link to a directory opens, and then cannot be read.
  return SysfsCopy::Entry{.text = ".", .is_link = true};
}

SysfsCopy::Entries present_sysfs(Simulation& simulation, HostId host) {
  constexpr std::string_view root = "/sys/";
  // A node with the real numbers could lead to real hardware. This is a character device too.
  const SysfsCopy::Entry stand_in{.text = "/dev/null", .is_link = true};
  // Device plugins pass over a host without this one.
  SysfsCopy::Entries entries{{"dev/infiniband/rdma_cm", stand_in}};
  const host::Sysfs sysfs(simulation.kernel, host);
  for (const auto& [path, entry] : sysfs.entries()) {
    if (entry.kind == host::Sysfs::Entry::Kind::device) {
      entries[path.substr(1)] = stand_in;
      continue;
    }
    const std::string place = sysfs.real_path(path).substr(root.size());
    const int fault = simulation.kernel.call_faults().lasting_error_for(host, path);
    if (fault != 0 && entry.is_attribute()) {
      if (const auto file = failing_file(fault)) entries[place] = *file;
    } else if (auto [bytes, error] = entry.read(); error == 0) {
      entries[place] = {.text = std::move(bytes), .is_link = !entry.is_attribute()};
    }
  }
  return entries;
}

Json list_sysfs(Simulation& simulation, const Arguments& arguments) {
  const HostId host = simulation.names.host(arguments.text("host"));
  Json list = Json::array();
  for (const auto& [path, entry] : present_sysfs(simulation, host)) {
    Json& shown =
        list.emplace_back(Json{{"path", path}, {"text", entry.text}, {"link", entry.is_link}});
    if (!entry.is_readable) shown["readable"] = false;
    if (entry.text.find('\0') == std::string::npos) continue;
    shown["text"] = boost::algorithm::hex_lower(entry.text);
    shown["hex"] = true;
  }
  return list;
}

std::string show_sysfs(const Json& list) {
  std::string text;
  for (const Json& entry : list) {
    text += fmt::format(fmt::runtime(entry["link"] ? "{} -> {}" : "{}: {}"),
                        entry["path"].get<std::string>(), entry["text"].get<std::string>());
    if (!text.ends_with('\n')) text += '\n';
  }
  return text;
}

}  // namespace

class SysfsExport final : fabric::Timer {
 public:
  SysfsExport(Simulation& simulation, Pace pace, HostId shown, const std::filesystem::path& folder)
      : Timer(simulation.fabric.clock()),
        host(shown),
        copy(folder, SysfsCopy::Folder::lasting),
        simulation_(simulation),
        pace_(pace) {}

  void refresh() {
    // The manual clock may jump by days, and would make us write at every step of the way.
    if (pace_ == Pace::real) start(std::chrono::milliseconds(200));
    copy.update(present_sysfs(simulation_, host));
  }

  const HostId host;
  SysfsCopy copy;

 private:
  void on_expiry() override {
    try {
      refresh();
      is_failing_ = false;
    } catch (const std::exception& error) {
      if (!std::exchange(is_failing_, true))
        std::fprintf(stderr, "ibtwin: an export is out of date: %s\n", error.what());
    }
  }

  Simulation& simulation_;
  Pace pace_;
  bool is_failing_ = false;
};

namespace {

std::filesystem::path export_folder(const Arguments& arguments) {
  // The same folder has one name, before and after it is made.
  return (weakly_canonical(arguments.path("folder")) / "").parent_path();
}

Json start_export(Simulation& simulation, const Pace& pace, SysfsExports& exports,
                  const Arguments& arguments) {
  const HostId host = simulation.names.host(arguments.text("host"));
  const std::filesystem::path folder = export_folder(arguments);
  const bool once = arguments.flag("once");
  if (const auto running = exports.find(folder); running == exports.end()) {
    auto fresh = std::make_unique<SysfsExport>(simulation, pace, host, folder);
    fresh->refresh();
    exports[folder] = std::move(fresh);
  } else if (running->second->host == host) {
    running->second->refresh();
  } else {
    throw Error(fmt::format("{} already shows {}; unexport it first", folder.string(),
                            simulation.hosts[running->second->host].name));
  }
  if (once) exports.extract(folder).mapped()->copy.release();
  return {{"host", simulation.hosts[host].name}, {"folder", folder.string()}};
}

Json end_export(SysfsExports& exports, const Arguments& arguments) {
  const std::filesystem::path folder = export_folder(arguments);
  if (exports.erase(folder) == 0) throw Error("nothing is exported to " + folder.string());
  return {{"folder", folder.string()}};
}

}  // namespace

void add_export_commands(Commands& commands) {
  const Parameter host{"host", Use::required, "Its name"};
  const Parameter folder{"folder", Use::required, "It stands for /sys"};
  commands.push_back({"sysfs",
                      Effect::query,
                      "List a host's files below /sys, with their values",
                      "sysfs host0",
                      {host},
                      list_sysfs,
                      show_sysfs});
  commands.push_back(
      {"export",
       Effect::query,
       "Keep a live copy of a host's sysfs in a folder, as for a container",
       "export host0 sys",
       {host, folder, {"once", Use::flag, "Write the present values, and leave them"}},
       start_export});
  commands.push_back({"unexport",
                      Effect::query,
                      "End an export, and remove its files",
                      "unexport sys",
                      {folder},
                      end_export});
}

}  // namespace ibtwin::control
