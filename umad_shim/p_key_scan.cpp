#include "p_key_scan.hpp"

#include <bitset>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "simulator.hpp"

namespace shim {
namespace {

struct Scan {
  bool is_on = false;
  std::int64_t until = 0;
  /// With its last slash. Empty until the first file is opened.
  AttributePath directory{};
  /// Empty if it is too long.
  AttributePath shown{};
  std::bitset<protocol::max_p_keys> is_read;
  std::size_t count = 0;
  std::array<char, protocol::max_p_keys * protocol::p_key_text_size> texts{};
};
constinit thread_local Scan scan __attribute__((tls_model("initial-exec")));

void fetch_p_keys() {
  const Owned socket = start({.opcode = protocol::Opcode::read_p_keys}, scan.directory.data());
  const long size = socket ? receive_reply(*socket, scan.texts) : *socket;
  scan.count = size < 0 ? 0 : static_cast<std::size_t>(size) / protocol::p_key_text_size;
  scan.until = nanoseconds() + 1'000'000;
}

}  // namespace

void begin_p_key_scan(std::string_view shown) {
  scan = {.is_on = true};
  if (shown.size() < scan.shown.size()) std::memcpy(scan.shown.data(), shown.data(), shown.size());
}

void end_p_key_scan() { scan.is_on = false; }

bool resolve_scanned_p_key(std::string_view shown, AttributePath& own_path) {
  if (!scan.is_on || scan.count == 0) return false;
  const std::size_t index = std::strtoul(&shown[shown.rfind('/') + 1], nullptr, 10);
  if (index >= scan.count) return false;
  const auto spell = [&](const char* directory, const char* slash) {
    const int size =
        std::snprintf(own_path.data(), own_path.size(), "%s%s%zu", directory, slash, index);
    return static_cast<std::size_t>(size) < own_path.size();
  };
  return spell(scan.shown.data(), "/") && shown == own_path.data() &&
         spell(scan.directory.data(), "");
}

std::string_view scanned_p_key(const char* path) {
  if (!std::exchange(scan.is_on, false)) return {};
  const char* name = std::strrchr(path, '/') + 1;
  const std::string_view directory(path, name);
  if (!directory.ends_with("/pkeys/")) return {};
  if (scan.directory[0] == '\0') std::memcpy(scan.directory.data(), path, directory.size());
  if (directory != scan.directory.data()) return {};
  if (nanoseconds() > scan.until) fetch_p_keys();
  const std::size_t index = std::strtoul(name, nullptr, 10);
  if (index >= scan.count || scan.is_read[index]) return {};
  scan.is_read[index] = true;
  scan.is_on = true;
  return {&scan.texts[index * protocol::p_key_text_size], protocol::p_key_text_size};
}

}  // namespace shim
