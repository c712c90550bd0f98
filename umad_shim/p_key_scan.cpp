#include "p_key_scan.hpp"

#include <bitset>
#include <cstdlib>
#include <cstring>

#include "identity.hpp"
#include "simulator.hpp"

namespace shim {
namespace {

struct Scan {
  bool is_on = false;
  std::int64_t until = 0;
  /// With its last slash. Empty until the first file is opened.
  decltype(Identity::path) directory{};
  std::bitset<protocol::max_p_keys> is_read;
  std::size_t count = 0;
  std::array<char, protocol::max_p_keys * protocol::p_key_text_size> texts{};
};
constinit thread_local Scan scan __attribute__((tls_model("initial-exec")));

void fetch_p_keys() {
  const Owned socket = start({.verb = protocol::Verb::read_p_keys}, scan.directory.data());
  const long size = socket ? receive_reply(*socket, scan.texts) : *socket;
  scan.count = size < 0 ? 0 : static_cast<std::size_t>(size) / protocol::p_key_text_size;
  scan.until = nanoseconds() + 1'000'000;
}

}  // namespace

void begin_p_key_scan() { scan = {.is_on = true}; }
void end_p_key_scan() { scan.is_on = false; }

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
