// Pictures of the running fabric.
#include "sim/control/describe.hpp"
#include "sim/control/event_log.hpp"
#include "sim/control/recorder.hpp"
#include "sim/inspect/pictures/drawing.hpp"
#include "sim/inspect/pictures/report_page.hpp"
#include "sim/os/output_file.hpp"

namespace ibtwin::control {
namespace {

inspect::History history_so_far(Simulation& simulation, SubnetManagers& managers,
                                const EventLog& log, Recorder& recorder) {
  inspect::History history{.now = seconds_of(simulation.fabric.clock().now()),
                           .seed = simulation.faults.seed};
  for (const auto& [time, text] : log.events())
    history.events.push_back({.time = seconds_of(time), .text = text});
  constexpr unsigned latest_drops = 200;
  for (const Json& drop :
       recorder.list({.kind = inspect::TraceEvent::Kind::dropped}, latest_drops)) {
    // The line starts with the time, for which the page has a column.
    const std::string line = drop["text"];
    const std::size_t start = line.find(' ') + 1;
    history.events.push_back({.time = drop["time"], .text = line.substr(start), .is_loss = true});
  }
  for (const Json& finding : list_findings(simulation, managers)) {
    history.findings.push_back({.time = finding["time"],
                                .kind = finding["kind"],
                                .process = finding["process"],
                                .host = finding["host"],
                                .count = finding["count"],
                                .message = finding["message"]});
  }
  return history;
}

Json write_report(Simulation& simulation, SubnetManagers& managers, const EventLog& log,
                  Recorder& recorder, const Arguments& arguments) {
  const std::string file = arguments.path("file");
  os::write_without_waiting(
      file, inspect::live_report(simulation.topology, simulation.hosts, simulation.fabric,
                                 simulation.cabling.removed,
                                 history_so_far(simulation, managers, log, recorder)));
  return {{"file", file}};
}

}  // namespace

void add_report_commands(Commands& commands) {
  commands.push_back({"draw",
                      Effect::query,
                      "Give a picture of the fabric and the state of its links, as SVG",
                      "draw",
                      {},
                      [](Simulation& simulation) {
                        const inspect::Scene scene =
                            inspect::live_scene(simulation.topology, simulation.hosts,
                                                simulation.fabric, simulation.cabling.removed);
                        return Json{{"svg", inspect::draw_svg(scene)}};
                      },
                      [](const Json& result) { return result["svg"].get<std::string>(); }});
  commands.push_back({"report",
                      Effect::query,
                      "Write an HTML page with the fabric, its routes, events and findings",
                      "report fabric.html",
                      {{"file", Use::optional, "The page", "ibtwin-report.html"}},
                      write_report});
}

}  // namespace ibtwin::control
