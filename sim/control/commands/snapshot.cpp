#include "sim/simulation/snapshot.hpp"
#include "sim/control/command.hpp"
#include "sim/os/input_file.hpp"
#include "sim/os/output_file.hpp"
#include "sim/topology/presets.hpp"

namespace ibtwin::control {
namespace {

Json save_snapshot(Simulation& simulation, const Arguments& arguments) {
  const std::filesystem::path file = arguments.path("file");
  // Opening a pipe would hold the whole fabric up until somebody reads it.
  std::error_code ignored;
  if (is_other(file, ignored)) arguments.refuse("file", "a regular file");
  // Saving a fabric's progress over the snapshot that it started from loses nothing.
  if (os::is_same_file(file, simulation.topology.presets().state_file)) os::unprotect_input(file);
  std::vector<unsigned> left_out;
  const Json faults = simulation.faults.suspend(left_out);
  const std::string text = simulation::write_snapshot(
      simulation.topology, simulation.fabric, simulation.fabric.clock().now(),
      {.seed = simulation.faults.seed, .faults = to_text(faults)});
  os::write_whole_file(file, text);
  return {{"file", file}, {"bytes", text.size()}, {"faults_left_out", left_out}};
}

std::string show_snapshot(const Json& result) {
  if (result["faults_left_out"].empty()) return "";
  return fmt::format("left out, since they can strike no more: faults {}\n",
                     to_text(result["faults_left_out"]));
}

}  // namespace

void add_snapshot_commands(Commands& commands) {
  commands.push_back({"snapshot",
                      Effect::query,
                      "Save the fabric with its LIDs, tables, counters and faults",
                      "snapshot fabric.json",
                      {{"file", Use::required, "It is a TOPOLOGY from then on"}},
                      save_snapshot,
                      show_snapshot});
}

}  // namespace ibtwin::control
