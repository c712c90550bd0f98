#include "sim/explore/replay_file.hpp"

#include <cmath>
#include <sstream>

#include "sim/os/input_file.hpp"
#include "sim/os/output_file.hpp"
#include "sim/os/private_directory.hpp"
#include "sim/topology/formats/json/json_format.hpp"
#include "sim/topology/formats/text/encoding.hpp"
#include "sim/twin/load_topology.hpp"

namespace ibtwin::explore {
namespace {

constexpr std::string_view replay_format = "ibtwin-replay";
constexpr std::array sm_names{"builtin", "opensm", "none"};

constexpr std::array replay_keys{Parameter{"format"},
                                 Parameter{"version"},
                                 Parameter{"signature", Use::required},
                                 Parameter{"detail"},
                                 Parameter{"rate"},
                                 Parameter{"steps", Use::required},
                                 Parameter{.name = "seed", .fallback = "0"},
                                 Parameter{"sm", Use::required},
                                 Parameter{"opensm"},
                                 Parameter{"check"},
                                 Parameter{"function"},
                                 Parameter{"directory"},
                                 Parameter{"tolerated"},
                                 Parameter{"topology", Use::required}};

topology::Topology topology_in(const Json& value) {
  if (value.is_string()) return twin::load_topology({.name = value});
  const os::PrivateDirectory scratch;
  const std::filesystem::path file = scratch.path() / "topology";
  os::write_whole_file(file, to_text(value));
  return twin::load_topology({.name = file});
}

Replay replay_in(const Json& file) {
  if (!file.is_object() || file.value("format", Json()) != replay_format)
    throw Error("it is no file that `ibtwin explore` has written");
  if (file.value("version", Json()) != replay_version) {
    throw Error(
        fmt::format("it has version {}, and this ibtwin reads version {}; use a newer ibtwin",
                    to_text(file.value("version", Json())), replay_version));
  }
  const Arguments keys({"the file", replay_keys}, file);
  Replay replay{.directory = keys.text("directory"),
                .function = keys.text("function"),
                .schedule = {.seed = keys.integer("seed")},
                .signature = keys.text("signature"),
                .failed = file.value("/rate/failed"_json_pointer, 1U),
                .runs = file.value("/rate/runs"_json_pointer, 1U)};
  if (!file["steps"].is_array()) keys.refuse("steps", "a list");
  for (const Json& step : file["steps"]) {
    try {
      replay.schedule.steps.push_back(step_from_json(step));
    } catch (const Error& error) {
      throw Error(fmt::format("step {}: {}", replay.schedule.steps.size() + 1, error.what()));
    }
  }
  replay.subject = {
      .topology = topology_in(file["topology"]),
      .options = {.sm = twin::parse_sm(keys.text("sm")), .opensm = keys.text("opensm")},
      .check = keys.text("check"),
      .tolerated = keys.list("tolerated")};
  return replay;
}

}  // namespace

unsigned Replay::attempts() const {
  constexpr double allowed_misses = 0.01;
  constexpr double most = 30;
  // Ten failures in ten runs do not show that it never passes.
  const double miss = 1 - std::min(failed, runs) / (runs + 1.0);
  return miss >= 1 ? most : std::min(most, std::ceil(std::log(allowed_misses) / std::log(miss)));
}

std::string write_replay(const Replay& replay) {
  const Subject& subject = replay.subject;
  Json file{{"format", replay_format},
            {"version", replay_version},
            {"signature", replay.signature},
            {"rate", {{"failed", replay.failed}, {"runs", replay.runs}}},
            {"steps", Json::array()},
            {"seed", replay.schedule.seed},
            {"sm", sm_names.at(raw(subject.options.sm))}};
  for (const Step& step : replay.schedule.steps) file["steps"].push_back(to_json(step));
  if (!subject.options.opensm.empty()) file["opensm"] = subject.options.opensm;
  if (!replay.function.empty()) file["function"] = replay.function;
  if (replay.function.empty() && !subject.check.empty()) file["check"] = subject.check;
  if (!replay.directory.empty() && (file.contains("opensm") || file.contains("check")))
    file["directory"] = replay.directory;
  if (!subject.tolerated.empty()) file["tolerated"] = subject.tolerated;
  std::istringstream detail(replay.detail);
  for (std::string line; std::getline(detail, line);) file["detail"].push_back(line);
  file["topology"] = replay.topology_name.empty() ? Json::parse(to_json(subject.topology))
                                                  : Json(replay.topology_name);
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Replay read_replay(const std::filesystem::path& file) {
  std::string bytes = os::read_whole_file(file, topology::max_file_size);
  try {
    return replay_in(Json::parse(topology::decode_text(std::move(bytes))));
  } catch (const std::exception& error) {
    throw Error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace ibtwin::explore
