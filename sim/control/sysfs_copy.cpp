#include "sim/control/sysfs_copy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <random>
#include <ranges>

#include "sim/os/descriptor.hpp"

namespace ibtwin::control {

SysfsCopy::SysfsCopy(std::filesystem::path root) : root_(std::move(root)) {
  make_folder(root_);
  folders_.clear();
}

SysfsCopy::~SysfsCopy() { remove_all_but({}); }

void SysfsCopy::release() {
  written_.clear();
  folders_.clear();
}

void SysfsCopy::update(const Entries& wanted) {
  if (!std::ranges::equal(written_ | std::views::keys, wanted | std::views::keys))
    remove_all_but(wanted);
  // Linux keeps this one when the last device has gone.
  make_folder(root_ / "class/infiniband");
  for (const bool links : {false, true}) {
    for (const auto& [path, entry] : wanted) {
      const auto old = written_.find(path);
      if (entry.is_link == links && (old == written_.end() || old->second != entry))
        write(path, entry);
    }
  }
}

void SysfsCopy::make_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (is_directory(folder, ignored)) return;
  make_folder(folder.parent_path());
  // Whatever the umask, since a container may read it as another user.
  constexpr mode_t mode = 0755;
  if (mkdir(folder.c_str(), mode) != 0 || chmod(folder.c_str(), mode) != 0)
    os::fail_with_errno("cannot make the folder " + folder.string());
  folders_.push_back(folder);
}

void SysfsCopy::write(const std::string& path, const Entry& entry) {
  const std::filesystem::path target = root_ / path;
  if (!written_.contains(path)) {
    std::error_code ignored;
    if (exists(symlink_status(target, ignored)))
      throw Error(target.string() + " is in the way; remove it or choose another folder");
    make_folder(target.parent_path());
  }
  // Outside the folders that readers list.
  const auto draft = root_ / fmt::format(".ibtwin-{:08x}", std::random_device()());
  const auto write_draft = [&] {
    if (entry.is_link) return symlink(entry.text.c_str(), draft.c_str()) == 0;
    constexpr mode_t mode = 0444;
    const os::Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    errno = file ? ENOSPC : errno;  // A short write sets none.
    return file && fchmod(*file, mode) == 0 &&
           ::write(*file, entry.text.data(), entry.text.size()) == std::ssize(entry.text);
  };
  if (!write_draft() || ::rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    unlink(draft.c_str());
    os::fail_with_errno("cannot write " + target.string(), cause);
  }
  written_[path] = entry;
}

void SysfsCopy::remove_all_but(const Entries& wanted) {
  for (const bool links : {true, false}) {
    std::erase_if(written_, [&](const auto& old) {
      if (old.second.is_link != links || wanted.contains(old.first)) return false;
      unlink((root_ / old.first).c_str());
      return true;
    });
  }
  for (std::size_t index = folders_.size(); index-- > 0;) {
    const bool stays = !wanted.empty() && folders_[index] == root_ / "class/infiniband";
    if (!stays && rmdir(folders_[index].c_str()) == 0)
      folders_.erase(folders_.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

}  // namespace ibtwin::control
