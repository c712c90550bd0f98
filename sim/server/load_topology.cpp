#include "ibtwin/server/load_topology.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "ibtwin/server/descriptor.hpp"
#include "ibtwin/topology/encoding.hpp"
#include "ibtwin/topology/generators.hpp"
#include "ibtwin/topology/net_reader.hpp"

namespace ibtwin::server {
namespace {

/// The dump of a full subnet has about 40 MB.
constexpr std::size_t max_file_size = std::size_t{256} << 20U;

std::string read_file(const std::string& name) {
  const Descriptor file(open(name.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_with_errno(name);
  std::string bytes;
  std::array<char, 65536> block;
  while (const ssize_t size = TEMP_FAILURE_RETRY(read(*file, block.data(), block.size()))) {
    if (size < 0) fail_with_errno(name);
    bytes.append(block.data(), static_cast<std::size_t>(size));
    if (bytes.size() > max_file_size) {
      throw Error(fmt::format("{}: larger than the limit of {} MiB", name, max_file_size >> 20U));
    }
  }
  return bytes;
}

std::string read_text(const std::string& name) {
  const std::string bytes = read_file(name);
  try {
    return topology::decode_text(bytes);
  } catch (const Error& error) {
    throw Error(fmt::format("{}:1: {}", name, error.what()));
  }
}

}  // namespace

topology::Topology load_topology(const Source& source) {
  const std::string& name = source.name;
  std::error_code ignored;
  const auto kind = std::filesystem::status(name, ignored).type();
  const bool is_absent = kind == std::filesystem::file_type::not_found;
  std::string names;
  for (const topology::BuiltIn& built_in : topology::built_ins()) {
    if (built_in.name == name && (is_absent || kind == std::filesystem::file_type::directory)) {
      return topology::read_net_file(built_in.net_file, name);
    }
    names += fmt::format("{}{}", names.empty() ? "" : ", ", built_in.name);
  }
  const std::string_view stem = std::string_view(name).substr(0, name.find(':'));
  if (topology::find_generator(stem) != nullptr &&
      (is_absent || kind == std::filesystem::file_type::directory)) {
    return topology::generate(
        stem, topology::parse_parameters(name.substr(std::min(name.size(), stem.size() + 1))));
  }
  if (is_absent)
    throw Error(
        fmt::format("{}: No such file or directory; the built-in fabrics are {}", name, names));
  return topology::read_net_file(read_text(name), name);
}

}  // namespace ibtwin::server
