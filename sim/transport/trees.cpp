#include "sim/transport/trees.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "sim/os/output_file.hpp"
#include "umad_shim/protocol/protocol.hpp"

namespace ibtwin::transport {
namespace {

using Kind = host::Sysfs::Entry::Kind;

void write_file(const std::string& path, const std::string& text, mode_t mode) {
  constexpr off_t size_in_sysfs = 4096;
  const os::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  int error = file ? os::write_all(*file, text) : errno;
  if (error == 0 && (ftruncate(*file, size_in_sysfs) < 0 || fchmod(*file, mode) < 0)) error = errno;
  if (error != 0) os::fail_with_errno("cannot write " + path, error);
}

void write_tree(const std::string& root, const host::Sysfs& sysfs) {
  std::filesystem::remove_all(root);  // An earlier attempt may have met a full disk.
  // Linux keeps this one when the last device has gone.
  std::filesystem::path made = root + "/sys/class/infiniband";
  create_directories(made);
  for (const auto& [path, entry] : sysfs.entries()) {
    const std::filesystem::path real = root + sysfs.real_path(path);
    if (real.parent_path() != made) create_directories(made = real.parent_path());
    switch (entry.kind) {
      case Kind::link: create_symlink(std::filesystem::path(entry.read().bytes), real); break;
      case Kind::device: write_file(real, entry.read().bytes, 0600); break;
      case Kind::attribute: write_file(real, path, 0444); break;
      case Kind::writable_attribute: write_file(real, path, 0644); break;
    }
  }
}

}  // namespace

const host::Sysfs& Trees::sysfs(HostId host) {
  if (sysfs_.size() == max_remembered && !sysfs_.contains(host)) sysfs_.erase(sysfs_.begin());
  return sysfs_.try_emplace(host, kernel_, host).first->second;
}

std::filesystem::path Trees::link_of(HostId host) const {
  return directory_ / fmt::format("host{}", raw(host));
}

std::string Trees::root(HostId host) {
  if (!is_symlink(link_of(host))) point_link(host);
  return link_of(host).string() + protocol::tree_root;
}

void Trees::refresh(HostId host) {
  sysfs_.clear();
  std::error_code ignored;
  if (!is_symlink(link_of(host), ignored)) return;
  try {
    point_link(host);
  } catch (const std::exception&) {
    // The change itself stands. Without the link, the host's next program tries again, and is told
    // what is wrong.
    remove(link_of(host), ignored);
  }
}

void Trees::point_link(HostId host) {
  const host::Sysfs& wanted = sysfs(host);
  std::string shape;
  for (const auto& [path, entry] : wanted.entries()) {
    shape += path;
    if (!entry.is_attribute()) shape += entry.read().bytes;
  }
  auto found = names_by_shape_.find(shape);
  if (found == names_by_shape_.end()) {
    const std::string name = fmt::format("shape{}", names_by_shape_.size());
    write_tree((directory_ / name).string() + protocol::tree_root, wanted);
    found = names_by_shape_.emplace(std::move(shape), name).first;
  }
  const std::filesystem::path fresh = directory_ / "fresh";
  remove(fresh);
  create_symlink(std::filesystem::path(found->second), fresh);
  rename(fresh, link_of(host));
}

}  // namespace ibtwin::transport
