// Gives a managed SM the right log and configuration, whatever a wrapper script does with the
// options that the simulator adds to its command line.
#include <syslog.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "libc.hpp"
#include "umad_shim/protocol/managed.hpp"

namespace {

using namespace ibtwin::protocol;
using PathBuffer = std::array<char, PATH_MAX>;

constinit char** own_words;

__attribute__((constructor)) void note_words(int /*count*/, char** words) { own_words = words; }

PathBuffer private_file(const char* folder, const char* name) {
  PathBuffer path{};
  std::snprintf(path.data(), path.size(), "%s/%s", folder, name);
  return path;
}

bool is_on_command_line(std::string_view path) {
  for (char** word = own_words; word != nullptr && *word != nullptr; ++word) {
    if (std::string_view(*word).ends_with(path)) return true;
  }
  return false;
}

/// The last -F before the simulator's own, which OpenSM would ignore. Null if there is none.
const char* wrappers_config(std::string_view ours) {
  const char* found = nullptr;
  for (char** word = own_words; word != nullptr && *word != nullptr; ++word) {
    const std::string_view text = *word;
    const char* value = nullptr;
    if (text == "-F" || text == "--config" || text == "-config") {
      value = word[1];
    } else if (text.starts_with("-F")) {
      value = *word + 2;
    } else if (text.starts_with("--config=")) {
      value = *word + text.find('=') + 1;
    }
    if (value != nullptr && value == ours) return found;
    if (value != nullptr) found = value;
  }
  return nullptr;
}

/// Copies lines up to and with `last`, or all if that is empty.
void copy_lines(FILE* from, FILE* to, std::string_view last = {}) {
  std::array<char, 1024> line{};
  while (std::fgets(line.data(), line.size(), from) != nullptr) {
    std::fputs(line.data(), to);
    if (line.data() == last) return;
  }
}

/// Takes over `ours`.
FILE* with_site_config(FILE* ours, const char* path) {
  FILE* site = IBTWIN_NEXT(fopen)(path, "re");
  FILE* joined = site != nullptr ? std::tmpfile() : nullptr;
  if (joined == nullptr) {
    std::fprintf(stderr, "ibtwin: cannot read OpenSM's configuration %s: %s\n", path,
                 std::strerror(errno));
    _exit(EXIT_FAILURE);
  }
  copy_lines(ours, joined, site_config_mark);
  copy_lines(site, joined);
  std::fputc('\n', joined);
  copy_lines(ours, joined);
  std::fclose(site);
  std::fclose(ours);
  std::fseek(joined, 0, SEEK_SET);
  return joined;
}

}  // namespace

IBTWIN_EXPORT FILE* fopen(const char* path, const char* mode) {
  const auto next = IBTWIN_NEXT(fopen);
  const char* folder = std::getenv(sm_folder_variable);
  if (folder == nullptr || shim::is_null(path)) return next(path, mode);
  const std::string_view wanted = path;
  if (wanted.starts_with("/var/log/") && !wanted.starts_with(folder) && *mode != 'r')
    return next(private_file(folder, sm_log_name).data(), mode);
  const PathBuffer config = private_file(folder, sm_config_name);
  if (wanted.ends_with("/etc/opensm/opensm.conf") && *mode == 'r' && !is_on_command_line(wanted))
    return next(config.data(), mode);
  FILE* file = next(path, mode);
  const char* site = file != nullptr && wanted == config.data() ? wrappers_config(wanted) : nullptr;
  return site != nullptr ? with_site_config(file, site) : file;
}

// OpenSM writes each of these lines to its own log too.
IBTWIN_EXPORT void openlog(const char* /*name*/, int /*options*/, int /*facility*/) {}
IBTWIN_EXPORT void syslog(int /*priority*/, const char* /*format*/, ...) {}
IBTWIN_EXPORT void __syslog_chk(int /*priority*/, int /*flag*/, const char* /*format*/, ...) {}
