#include "sim/cli/preload_reach.hpp"

#include <elf.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <vector>

namespace ibtwin::cli {
namespace {

/// The file may hold anything. What lies beyond its end reads as zeros.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path)
      : file_(path, std::ios::binary), header_(read<Elf64_Ehdr>(0)) {}

  [[nodiscard]] bool is_elf() const { return std::memcmp(header_.e_ident, ELFMAG, SELFMAG) == 0; }
  [[nodiscard]] bool is_32_bit() const { return header_.e_ident[EI_CLASS] == ELFCLASS32; }

  /// Stripping keeps this section.
  bool is_go() {
    constexpr std::string_view marker = ".go.buildinfo";
    const auto sections = read_all<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
    if (header_.e_shstrndx >= sections.size()) return false;
    const Elf64_Off names = sections[header_.e_shstrndx].sh_offset;
    return std::ranges::any_of(sections, [&](const Elf64_Shdr& section) {
      const auto name = read<std::array<char, marker.size()>>(names + section.sh_name);
      return std::ranges::equal(name, marker);
    });
  }

  /// The loader names no interpreter either, but unlike a static program it has a soname.
  bool is_static() {
    const auto segments = read_all<Elf64_Phdr>(header_.e_phoff, header_.e_phnum);
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type == PT_INTERP) return false;
      if (segment.p_type != PT_DYNAMIC) continue;
      const auto tags = read_all<Elf64_Dyn>(segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn));
      if (std::ranges::count(tags, DT_SONAME, &Elf64_Dyn::d_tag) > 0) return false;
    }
    return std::ranges::count(segments, PT_LOAD, &Elf64_Phdr::p_type) > 0;
  }

 private:
  template <class Part>
  Part read(Elf64_Off offset) {
    Part part{};
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(offset))
        .read(reinterpret_cast<char*>(&part), sizeof part);
    return part;
  }

  template <class Part>
  std::vector<Part> read_all(Elf64_Off offset, std::size_t count) {
    constexpr std::size_t plenty = 256;
    std::vector<Part> parts;
    while (parts.size() < std::min(count, plenty))
      parts.push_back(read<Part>(offset + parts.size() * sizeof(Part)));
    return parts;
  }

  std::ifstream file_;
  Elf64_Ehdr header_;
};

/// The loader ignores our preload only if starting the program really changes the privileges.
std::optional<std::string_view> raised_privileges(const std::string& path,
                                                  const struct stat& file) {
  struct statvfs volume {};
  if (statvfs(path.c_str(), &volume) != 0 || (volume.f_flag & ST_NOSUID) != 0 ||
      prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) {
    return std::nullopt;
  }
  if ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) return "is setuid";
  if ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid()) return "is setgid";
  if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0)
    return "has file capabilities";
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> why_preload_fails(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  ElfFile elf(path);
  // A setuid program may be closed to readers. A script never is, and Linux ignores its bits.
  if (!elf.is_elf() && access(path.c_str(), R_OK) == 0) return std::nullopt;
  if (const auto reason = raised_privileges(path, file)) return reason;
  if (elf.is_32_bit()) return "is a 32-bit program";
  if (elf.is_go()) return "is a Go program";
  if (elf.is_static()) return "is statically linked";
  return std::nullopt;
}

}  // namespace ibtwin::cli
