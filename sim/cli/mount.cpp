#include "sim/cli/mount.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <boost/algorithm/hex.hpp>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "sim/control/sysfs_copy.hpp"
#include "sim/os/descriptor.hpp"
#include "sim/transport/remote.hpp"

namespace ibtwin::cli {
namespace {

using control::SysfsCopy;
using os::Descriptor;

/// Gives the call's result.
long insist_for_mount(long result, std::string_view step) {
  if (result >= 0) return result;
  throw Error(
      fmt::format("--mount needs user and mount namespaces, which are not allowed here ({}: {}); "
                  "`ibtwin ctl export` works without",
                  step, std::generic_category().message(errno)));
}

void write_own_setting(const std::string& name, const std::string& text) {
  const Descriptor file(open(("/proc/self/" + name).c_str(), O_WRONLY | O_CLOEXEC));
  insist_for_mount(file ? write(*file, text.data(), text.size()) : -1, name);
}

void enter_namespaces() {
  // Root needs no user namespace, and would lose its rights over others' files in one.
  if (unshare(CLONE_NEWNS) != 0) {
    const uid_t user = geteuid();
    const gid_t group = getegid();
    insist_for_mount(unshare(CLONE_NEWUSER | CLONE_NEWNS), "unshare");
    write_own_setting("setgroups", "deny");
    write_own_setting("uid_map", fmt::format("{0} {0} 1", user));
    write_own_setting("gid_map", fmt::format("{0} {0} 1", group));
  }
  // So that none of our mounts shows outside.
  insist_for_mount(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "mount");
}

/// A folder that stays within reach when a mount covers it.
class HeldFolder {
 public:
  explicit HeldFolder(const std::filesystem::path& folder)
      : held_(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    if (!held_) os::fail_with_errno("--mount cannot open " + folder.string());
  }

  [[nodiscard]] int fd() const { return *held_; }
  [[nodiscard]] std::filesystem::path path() const { return fmt::format("/proc/self/fd/{}", fd()); }

 private:
  Descriptor held_;
};

void bind_folder(const std::filesystem::path& source, const std::filesystem::path& place) {
  insist_for_mount(mount(source.c_str(), place.c_str(), nullptr, MS_BIND | MS_REC, nullptr),
                   "mount");
}

/// Brings what `original` holds back to `place`, which now shows `ours`. Real InfiniBand devices
/// stay out.
void merge_folder(const std::filesystem::path& place, const std::filesystem::path& original,
                  const std::filesystem::path& ours) {
  for (const auto& entry : std::filesystem::directory_iterator(original)) {
    const std::string name = entry.path().filename();
    const std::filesystem::file_status own = symlink_status(ours / name);
    // The preload library is at work in this process too, and lists names that are not there.
    if (name.starts_with("infiniband") || !exists(symlink_status(entry.path()))) continue;
    if (exists(own)) {
      if (is_directory(own)) merge_folder(place / name, entry.path(), ours / name);
    } else if (entry.is_symlink()) {
      copy_symlink(entry.path(), ours / name);
    } else {
      if (entry.is_directory()) {
        create_directory(ours / name);
      } else {
        std::ofstream(ours / name).flush();
      }
      bind_folder(entry.path(), place / name);
    }
  }
}

/// Nothing can be added to a folder of sysfs. So `ours` covers `place`, and what `original` held
/// is mounted back into it.
void cover_folder(const std::filesystem::path& place, const HeldFolder& original,
                  const std::filesystem::path& ours) {
  constexpr unsigned long read_only = MS_REMOUNT | MS_BIND | MS_RDONLY;
  bind_folder(ours, place);
  insist_for_mount(mount(nullptr, place.c_str(), nullptr, read_only, nullptr), "mount");
  merge_folder(place, original.path(), ours);
}

/// This also hides a real /dev/infiniband, so that nobody opens hardware in place of our umad0.
void show_device_files(const std::filesystem::path& ours) {
  const HeldFolder original("/dev");
  if (exists(original.path() / "infiniband"))
    return bind_folder(ours / "infiniband", "/dev/infiniband");
  // ptmx works only beside its `pts` on the same mount, so it is reached in a mount of all /dev.
  const bool has_ptmx = is_character_file(std::filesystem::symlink_status("/dev/ptmx"));
  if (has_ptmx) {
    create_directory(ours / ".machine");
    create_symlink(std::filesystem::path(".machine/ptmx"), ours / "ptmx");
    bind_folder(original.path(), ours / ".machine");
  }
  cover_folder("/dev", original, ours);
}

class SysfsFollower {
 public:
  SysfsFollower(const twin::ClientEnvironment& client, const std::filesystem::path& root)
      : socket_(client.socket),
        request_(nlohmann::json{{"command", "sysfs"}, {"arguments", {{"host", client.host}}}}.dump(
            -1, ' ', false, nlohmann::json::error_handler_t::replace)),
        copy_(root, SysfsCopy::Folder::temporary) {}

  void refresh() {
    std::string text = transport::ask_control(socket_, request_);
    if (text == last_response_) return;
    const auto response = nlohmann::json::parse(text);
    if (response.contains("error")) throw Error(response["error"].get<std::string>());
    SysfsCopy::Entries entries;
    for (const auto& entry : response["result"]) {
      const std::string bytes = entry["text"];
      entries[entry["path"]] = {
          .text = entry.contains("hex") ? boost::algorithm::unhex(bytes) : bytes,
          .is_link = entry["link"],
          .is_readable = entry.value("readable", true)};
    }
    copy_.update(entries);
    last_response_ = std::move(text);
  }

  /// Without a simulator the devices go, so that nobody takes old values for present ones.
  void follow_until_end_of(int process) {
    constexpr int period_ms = 200;
    try {
      for (pollfd end{.fd = process, .events = POLLIN}; poll(&end, 1, period_ms) <= 0;) refresh();
    } catch (const std::exception&) {
      copy_.update({});
    }
  }

  void release() { copy_.release(); }

 private:
  std::string socket_;
  std::string request_;
  std::string last_response_;
  SysfsCopy copy_;
};

/// Whoever waits for the command's pipes to close, or signals its group, must not meet us.
void leave_command_behind(std::initializer_list<int> kept) {
  setsid();
  prctl(PR_SET_NAME, "ibtwin-mount");
  std::vector<int> inherited;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    inherited.push_back(std::stoi(entry.path().filename()));
  for (const int fd : inherited) {
    if (std::ranges::count(kept, fd) == 0) close(fd);
  }
}

/// As a grandchild, because a command that waits for all its children would wait for ever.
void follow_in_background(SysfsFollower& follower, const HeldFolder& files) {
  const Descriptor command(static_cast<int>(syscall(__NR_pidfd_open, getpid(), 0)));
  if (!command) os::fail_with_errno("--mount needs Linux 5.3: pidfd_open");
  const pid_t child = fork();
  if (child == 0) {
    try {
      leave_command_behind({*command, files.fd()});
      const pid_t grandchild = fork();
      if (grandchild == 0) follower.follow_until_end_of(*command);
      _exit(grandchild < 0 ? 1 : 0);
    } catch (const std::exception&) {
      _exit(1);
    }
  }
  int status = 0;
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (child < 0 || status != 0) throw Error("--mount cannot start the process that refreshes /sys");
}

}  // namespace

void mount_sysfs(const twin::ClientEnvironment& client) {
  enter_namespaces();
  const HeldFolder classes("/sys/class");
  const HeldFolder devices("/sys/devices");
  const HeldFolder buses("/sys/bus");
  // Any folder would do as its mount point. This one is about to be covered anyway.
  insist_for_mount(mount("ibtwin", "/sys/class", "tmpfs", 0, "mode=755"), "mount");
  const HeldFolder files("/sys/class");
  // Those that may gain entries later must be ours from the start.
  for (const char* folder :
       {"class/net", "devices/virtual", "bus/pci/devices", "bus/pci/drivers", "dev/infiniband"})
    create_directories(files.path() / folder);
  SysfsFollower follower(client, files.path());
  follower.refresh();
  show_device_files(files.path() / "dev");
  cover_folder("/sys/devices", devices, files.path() / "devices");
  cover_folder("/sys/bus", buses, files.path() / "bus");
  cover_folder("/sys/class", classes, files.path() / "class");
  follow_in_background(follower, files);
  follower.release();
}

}  // namespace ibtwin::cli
