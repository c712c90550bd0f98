#include "sim/control/sysfs_copy.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <ranges>

#include "sim/os/output_file.hpp"

namespace ibtwin::control {
namespace {

constexpr const char* list_name = ".ibtwin-export";
constexpr const char* draft_link = ".ibtwin-link";
constexpr std::string_view list_header = "ibtwin export 1";

/// Paths below the root, in the order of their making. A folder's ends with a slash.
std::vector<std::string> listed_paths(const std::filesystem::path& root) {
  std::ifstream list(root / list_name);
  std::vector<std::string> paths;
  std::string line;
  if (std::getline(list, line) && line != list_header)
    throw Error((root / list_name).string() + " is in the way; remove it or choose another folder");
  // A last line without its end was being written when the server was killed.
  while (std::getline(list, line) && !list.eof()) {
    if (!line.empty() && !line.starts_with('/') && line.find("..") == std::string::npos)
      paths.push_back(line);
  }
  return paths;
}

void remove_listed(const std::filesystem::path& root) {
  std::vector<std::string> paths = listed_paths(root);
  std::ranges::reverse(paths);
  for (const std::string& path : paths) std::remove((root / path).c_str());
  unlink((root / list_name).c_str());
}

}  // namespace

SysfsCopy::SysfsCopy(std::filesystem::path root, Folder folder) : root_(std::move(root)) {
  make_folder(root_);
  folders_.clear();
  if (folder == Folder::temporary) return;
  lock_list();
  for (const std::string& path : listed_paths(root_)) {
    if (path.ends_with('/')) {
      folders_.push_back((root_ / path).parent_path());
    } else {
      // No entry is empty, so each is written again or removed.
      std::error_code ignored;
      written_[path] = {.is_link = is_symlink(root_ / path, ignored)};
    }
  }
  write_list();
  cleanup_.emplace([this] { remove_listed(root_); });
}

SysfsCopy::~SysfsCopy() {
  cleanup_.reset();
  remove_all_but({});
  if (list_) unlink((root_ / list_name).c_str());
}

void SysfsCopy::release() {
  written_.clear();
  folders_.clear();
}

void SysfsCopy::lock_list() {
  const std::filesystem::path name = root_ / list_name;
  list_ = os::Descriptor(open(name.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
                              S_IRUSR | S_IWUSR));
  if (list_ && flock(*list_, LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) os::fail_with_errno("cannot write " + name.string());
  throw Error(root_.string() +
              " is in use by another fabric; end that export or choose another folder");
}

void SysfsCopy::write_list() {
  if (!list_) return;
  std::string lines(list_header);
  for (const auto& folder : folders_)
    lines += '\n' + (folder.lexically_relative(root_) / "").string();
  for (const auto& [path, entry] : written_) lines += '\n' + path;
  if (ftruncate(*list_, 0) != 0)
    os::fail_with_errno("cannot write " + (root_ / list_name).string());
  add_to_list(lines);
}

void SysfsCopy::add_to_list(const std::string& line) {
  if (!list_) return;
  if (const int error = os::write_all(*list_, line + '\n'))
    os::fail_with_errno("cannot write " + (root_ / list_name).string(), error);
}

void SysfsCopy::update(const Entries& wanted) {
  if (!std::ranges::equal(written_ | std::views::keys, wanted | std::views::keys)) {
    remove_all_but(wanted);
    write_list();
  }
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
  add_to_list((folder.lexically_relative(root_) / "").string());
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
    add_to_list(path);
  } else if (written_[path].text.empty()) {
    make_folder(target.parent_path());
  }
  // Drafts stay outside the folders that readers list.
  if (entry.is_link) {
    const std::filesystem::path draft = root_ / draft_link;
    unlink(draft.c_str());
    if (symlink(entry.text.c_str(), draft.c_str()) != 0 ||
        ::rename(draft.c_str(), target.c_str()) != 0)
      os::fail_with_errno("cannot write " + target.string());
  } else {
    os::write_whole_file(
        target, entry.text,
        os::OutputFile::Live{.mode = entry.is_readable ? 0444U : 0U, .draft_folder = root_});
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
