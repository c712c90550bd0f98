#include "sim/twin/client_environment.hpp"

#include <fmt/format.h>

#include "umad_shim/protocol/clock.hpp"
#include "umad_shim/protocol/managed.hpp"
#include "umad_shim/protocol/protocol.hpp"

namespace ibtwin::twin {
namespace {

void append_to_list(std::string& list, const std::string& entry) {
  if ((":" + list + ":").find(":" + entry + ":") != std::string::npos) return;
  list += (list.empty() ? "" : ":") + entry;
}

void preload(os::Environment& all, const std::filesystem::path& shim) {
  if (shim.string().find_first_of(":;") != std::string::npos) {
    throw Error(fmt::format("the loader cannot preload {}; move ibtwin to a path without : or ;",
                            shim.string()));
  }
  // Earlier preloads keep their place, which ASan insists on. The loader splits this list at spaces
  // too, but not its list of folders.
  const bool has_space = shim.string().find(' ') != std::string::npos;
  if (has_space) append_to_list(all["LD_LIBRARY_PATH"], shim.parent_path());
  append_to_list(all["LD_PRELOAD"], has_space ? shim.filename() : shim);
}

}  // namespace

os::Environment ClientEnvironment::variables() const {
  os::Environment all = os::own_environment();
  all[protocol::socket_variable] = socket;
  all[protocol::host_variable] = host;
  // The clock's waits must end in the shim's, so its library comes first.
  if (!clock.empty()) {
    all[protocol::clock_variable] = clock;
    preload(all, shim.parent_path() / "libibtwin_clock.so");
  } else {
    all.erase(protocol::clock_variable);
  }
  preload(all, shim);
  if (!sm_folder.empty()) {
    all[protocol::sm_folder_variable] = all["OSM_CACHE_DIR"] = all["OSM_TMP_DIR"] = sm_folder;
    preload(all, shim.parent_path() / "libibtwin_managed.so");
  }
  std::string& path = all.try_emplace("PATH", "/usr/local/bin:/usr/bin:/bin").first->second;
  for (const char* folder : {"/usr/local/sbin", "/usr/sbin", "/sbin"}) append_to_list(path, folder);
  // So that a script under `run` finds this `ibtwin` for `exec`.
  append_to_list(path, shim.parent_path().parent_path().parent_path() / "bin");
  return all;
}

}  // namespace ibtwin::twin
