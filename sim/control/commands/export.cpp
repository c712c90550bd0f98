// A host's sysfs for programs that the shim cannot reach.
#include "sim/control/command.hpp"
#include "sim/control/sysfs_copy.hpp"
#include "sim/transport/session.hpp"

namespace ibtwin::control {
namespace {

SysfsCopy::Entries present_sysfs(Control& control, HostId host) {
  constexpr std::string_view root = "/sys/";
  SysfsCopy::Entries entries;
  for (const auto& [path, entry] : control.sessions.trees().sysfs(host).entries()) {
    if (!path.starts_with(root)) continue;
    const bool is_link = entry.kind == host::Sysfs::Entry::Kind::link;
    entries[path.substr(root.size())] = {entry.text() + (is_link ? "" : "\n"), is_link};
  }
  return entries;
}

Json list_sysfs(Control& control, const Arguments& arguments) {
  const HostId host = control.simulation.hosts.find(arguments.text("host"));
  Json list = Json::array();
  for (const auto& [path, entry] : present_sysfs(control, host))
    list.push_back({{"path", path}, {"text", entry.text}, {"link", entry.is_link}});
  return list;
}

std::string show_sysfs(const Json& list) {
  std::string text;
  for (const Json& entry : list) {
    text += fmt::format(fmt::runtime(entry["link"] ? "{} -> {}\n" : "{}: {}"),
                        entry["path"].get<std::string>(), entry["text"].get<std::string>());
  }
  return text;
}

class SysfsExport final : fabric::Timer {
 public:
  SysfsExport(Control& control, HostId shown, const std::filesystem::path& folder)
      : Timer(control.fabric.clock()), host(shown), copy(folder), control_(control) {}

  void refresh() {
    // The manual clock may jump by days, and would make us write at every step of the way.
    if (control_.setting.pace == simulation::Pace::real) start(std::chrono::milliseconds(200));
    copy.update(present_sysfs(control_, host));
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

  Control& control_;
  bool is_failing_ = false;
};

struct SysfsExports {
  explicit SysfsExports(Control& /*control*/) {}

  std::map<std::filesystem::path, std::unique_ptr<SysfsExport>> by_folder;
};

std::filesystem::path export_folder(const Arguments& arguments) {
  // The same folder has one name, before and after it is made.
  return (weakly_canonical(arguments.path("folder")) / "").parent_path();
}

Json start_export(Control& control, const Arguments& arguments) {
  const HostId host = control.simulation.hosts.find(arguments.text("host"));
  const std::filesystem::path folder = export_folder(arguments);
  const bool once = arguments.flag("once");
  auto& exports = control.part<SysfsExports>().by_folder;
  if (const auto running = exports.find(folder); running == exports.end()) {
    auto fresh = std::make_unique<SysfsExport>(control, host, folder);
    fresh->refresh();
    exports[folder] = std::move(fresh);
  } else if (running->second->host == host) {
    running->second->refresh();
  } else {
    throw Error(fmt::format("{} already shows {}; unexport it first", folder.string(),
                            control.simulation.hosts[running->second->host].name));
  }
  if (once) exports.extract(folder).mapped()->copy.release();
  return {{"host", control.simulation.hosts[host].name}, {"folder", folder.string()}};
}

Json end_export(Control& control, const Arguments& arguments) {
  const std::filesystem::path folder = export_folder(arguments);
  if (control.part<SysfsExports>().by_folder.erase(folder) == 0)
    throw Error("nothing is exported to " + folder.string());
  return {{"folder", folder.string()}};
}

}  // namespace

void add_export_commands(Commands& commands) {
  const Parameter host{"host", Use::required, "Its name"};
  const Parameter folder{"folder", Use::required, "It stands for /sys"};
  commands.push_back({"sysfs",
                      Effect::query,
                      "List a host's files below /sys, with their values",
                      {host},
                      list_sysfs,
                      show_sysfs});
  commands.push_back(
      {"export",
       Effect::query,
       "Keep a live copy of a host's sysfs in a folder, as for a container",
       {host, folder, {"once", Use::flag, "Write the present values, and leave them"}},
       start_export});
  commands.push_back(
      {"unexport", Effect::query, "End an export, and remove its files", {folder}, end_export});
}

}  // namespace ibtwin::control
