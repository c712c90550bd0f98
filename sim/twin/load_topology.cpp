#include "sim/twin/load_topology.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

#include "sim/fabric/presets.hpp"
#include "sim/os/heap.hpp"
#include "sim/os/input_file.hpp"
#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/readers.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/topology/generators/generators.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::twin {
namespace {

topology::File topology_file(const std::string& name) {
  return {name, os::read_whole_file(name, topology::max_file_size)};
}

/// ibsim looks in the working directory alone. Looking beside the including file as well lets a
/// set of files be loaded from anywhere.
topology::File included_file(const std::string& name, std::string_view from) {
  const std::filesystem::path beside = std::filesystem::path(from).parent_path() / name;
  std::error_code ignored;
  const std::string found =
      !std::filesystem::exists(name, ignored) && exists(beside, ignored) ? beside.string() : name;
  // A pipe or a terminal could keep the load waiting for ever.
  if (std::filesystem::is_other(found, ignored)) throw Error(found + ": not a regular file");
  return topology_file(found);
}

/// Beside the design, in the folders of ibdm's own variable, and wherever ibutils is installed.
std::vector<topology::File> system_definitions(std::string_view design) {
  const std::filesystem::path beside = std::filesystem::path(design).parent_path();
  std::vector<std::string> folders{beside.empty() ? "." : beside.string()};
  const char* listed = std::getenv("IBDM_IBNL_PATH");
  std::istringstream list(listed == nullptr ? "" : listed);
  for (std::string folder; std::getline(list, folder, ':');) folders.push_back(folder);
  glob_t installed{};
  glob("{/usr/local,/usr,/opt/ibutils}/{lib,lib64,lib/*-linux-*,share}/ibdm*/ibnl", GLOB_BRACE,
       nullptr, &installed);
  folders.insert(folders.end(), installed.gl_pathv, installed.gl_pathv + installed.gl_pathc);
  globfree(&installed);

  std::vector<topology::File> files;
  for (const std::string& folder : folders) {
    std::set<std::filesystem::path> paths;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      if (entry.path().extension() == ".ibnl" && entry.is_regular_file(ignored))
        paths.insert(entry.path());
    }
    for (const std::filesystem::path& path : paths) files.push_back(topology_file(path.string()));
  }
  return files;
}

topology::Topology load_named(const std::string& name, const topology::ReadOptions& options) {
  std::error_code ignored;
  const auto kind = std::filesystem::status(name, ignored).type();
  const bool is_absent = kind == std::filesystem::file_type::not_found;
  if (!is_absent && kind != std::filesystem::file_type::directory) {
    constexpr std::uintmax_t large = 1U << 20U;
    if (kind == std::filesystem::file_type::regular &&
        std::filesystem::file_size(name, ignored) > large)
      os::prefer_huge_pages();
    return read_topology(topology_file(name), options);
  }
  std::string built_in_names;
  for (const topology::BuiltIn& built_in : topology::built_ins()) {
    if (built_in.name == name)
      return read_topology({name, std::string(built_in.net_file)}, options);
    built_in_names.append(built_in_names.empty() ? "" : ", ").append(built_in.name);
  }
  const std::string stem = name.substr(0, name.find(':'));
  if (topology::find_generator(stem) != nullptr) {
    const std::string parameters = name.substr(std::min(name.size(), stem.size() + 1));
    return topology::generate(stem, topology::parse_parameters(parameters));
  }
  if (!is_absent) throw Error(name + ": Is a directory");
  std::string generator_names;
  for (const topology::Generator& generator : topology::generators()) {
    generator_names.append(generator_names.empty() ? "" : ", ").append(generator.name);
  }
  throw Error(fmt::format(
      "{}: No such file or directory; the built-in fabrics are {}; the generators are {}", name,
      built_in_names, generator_names));
}

}  // namespace

topology::Topology load_topology(const Source& source) {
  const topology::ReadOptions options{
      .partial = source.partial,
      .warn = [](const std::string& text) { std::fprintf(stderr, "ibtwin: %s\n", text.c_str()); },
      .include = included_file,
      .system_definitions = system_definitions};
  topology::Topology topology = load_named(source.name, options);
  if (!topology.presets().state.empty()) topology.presets().state_file = source.name;
  for (const auto& sentences : {unknown_models(topology), fabric::ignored_presets(topology)}) {
    for (const std::string& sentence : sentences) options.warn(source.name + ": " + sentence);
  }
  if (!source.node_name_map.empty()) {
    read_node_name_map(topology, topology_file(source.node_name_map), options);
  }
  if (!source.tables.empty()) read_tables(topology, topology_file(source.tables), options);
  return topology;
}

}  // namespace ibtwin::twin
