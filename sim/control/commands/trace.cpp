// Capture, trace, findings, and skipping timeouts.
#include "sim/arguments/mad_names.hpp"
#include "sim/control/describe.hpp"
#include "sim/control/recorder.hpp"
#include "sim/control/site_files.hpp"
#include "sim/inspect/findings.hpp"

namespace ibtwin::control {
namespace {

std::vector<NodeId> nodes_of_host(Simulation& simulation, const Arguments& arguments) {
  std::vector<NodeId> nodes;
  if (!arguments.has("host")) return nodes;
  const topology::Hosts& hosts = simulation.hosts;
  const HostId host = hosts.host_of(simulation.names.node(arguments.text("host")));
  for (const topology::Device& device : hosts[host].devices) nodes.push_back(device.node);
  return nodes;
}

Json ended_file(const os::GrowingFile& file, const char* unit, std::uint64_t count) {
  return {{"file", file.path().string()},
          {unit, count},
          {"error", file.error().empty() ? Json() : Json(file.error())}};
}

Json start_capture(Simulation& simulation, Recorder& recorder, const Arguments& arguments) {
  if (arguments.has("link") && arguments.has("host")) {
    throw Error("capture-start takes a link or a host, not both");
  }
  Recorder::Tap tap{.nodes = nodes_of_host(simulation, arguments),
                    .max_payload = arguments.integer("payload_bytes", 0, 4096),
                    .max_data = arguments.integer("data_bytes")};
  if (arguments.has("link")) tap.link = simulation.names.cabled_port(arguments.text("link"));
  recorder.start_capture(arguments.path("file"), std::move(tap));
  return {};
}

Json stop_capture(Recorder& recorder, const Arguments& arguments) {
  const auto path = arguments.has("file") ? arguments.path("file") : std::filesystem::path();
  Json ended = Json::array();
  for (const Recorder::Capture& capture : recorder.stop_captures(path)) {
    // The first record is the file's header.
    const std::uint64_t packets = std::max<std::uint64_t>(capture.file.records(), 1) - 1;
    ended.push_back(ended_file(capture.file, "packets", packets));
    if (capture.left_out > 0) ended.back()["left_out"] = capture.left_out;
  }
  if (ended.empty() && !path.empty()) throw Error("no capture is writing " + path.string());
  return ended;
}

inspect::TraceFilter trace_filter(Simulation& simulation, const Arguments& arguments) {
  using inspect::TraceEvent;
  inspect::TraceFilter filter{.nodes = nodes_of_host(simulation, arguments),
                              .header = mad_filter_of(arguments)};
  if (arguments.has("event")) {
    Arguments::Choices kinds;
    for (const std::string_view name : TraceEvent::kind_names)
      kinds.emplace_back(name, kinds.size());
    filter.kind = static_cast<TraceEvent::Kind>(arguments.choice("event", kinds));
  }
  if (arguments.has("tid")) filter.tid = arguments.integer("tid");
  return filter;
}

Json start_trace(Simulation& simulation, Recorder& recorder, const Arguments& arguments) {
  constexpr std::uint64_t most_events = 200'000;
  const inspect::TraceFilter filter = trace_filter(simulation, arguments);
  const std::uint64_t limit = arguments.integer("limit", 1, most_events);
  if (arguments.has("file")) {
    const std::filesystem::path path = arguments.path("file");
    const bool as_json = arguments.has("format")
                             ? arguments.choice("format", {{"text", 0}, {"json", 1}}) == 1
                             : path.extension() == ".jsonl" || path.extension() == ".json";
    recorder.start_trace_file(path, filter, as_json);
  } else if (arguments.has("format")) {
    throw Error("trace-start takes a format only with a file");
  }
  recorder.start_trace(filter, limit);
  return {};
}

Json stop_trace(Recorder& recorder) {
  Json ended = Json::array();
  for (const Recorder::TraceFile& trace : recorder.stop_trace()) {
    ended.push_back(ended_file(trace.file, "events", trace.file.records()));
  }
  return ended;
}

Json list_trace(Simulation& simulation, Recorder& recorder, const Arguments& arguments) {
  const inspect::TraceFilter filter = trace_filter(simulation, arguments);
  const std::uint64_t last = arguments.has("last") ? arguments.integer("last", 1) : UINT64_MAX;
  return recorder.list(filter, last);
}

Json set_skipping(Simulation& simulation, const Arguments& arguments) {
  const bool skips = arguments.choice("state", {{"off", 0}, {"on", 1}}) == 1;
  simulation.kernel.skip_timeouts(skips);
  return {};
}

std::string show_texts(const Json& items) {
  std::string text;
  for (const Json& item : items) text += item["text"].get<std::string>() + '\n';
  return text;
}

std::vector<Parameter> with_trace_filter(std::vector<Parameter> parameters) {
  parameters.insert(
      parameters.end(),
      {{"host", Use::option, "Only what this host or switch sends, receives or drops"},
       {"event", Use::option, "Only delivered, dropped, reassembled or timeout"},
       class_option,
       method_option,
       attribute_option,
       {"tid", Use::option, "Only this transaction id, or this lower half of one"}});
  return parameters;
}

}  // namespace

Json list_findings(Simulation& simulation, SubnetManagers& managers) {
  Json findings = Json::array();
  for (const auto& finding : all_findings(simulation, managers)) {
    findings.push_back({{"kind", finding.kind},
                        {"process", finding.process},
                        {"pid", finding.pid},
                        {"host", finding.host},
                        {"count", finding.count},
                        {"time", seconds_of(finding.time)},
                        {"message", finding.message},
                        {"text", finding_line(finding)}});
  }
  return findings;
}

void add_trace_commands(Commands& commands) {
  commands.push_back(
      {"capture-start",
       Effect::query,
       "Write packets to a file that Wireshark opens",
       "capture-start mads.pcap --host host1",
       {{"file", Use::required, "It is replaced"},
        {"link", Use::option, "Only what crosses this port's cable, either way"},
        {"host", Use::option, "Only what this host or switch sends, or comes into it"},
        {"payload_bytes", Use::option, "How much of each data packet's payload is kept", "128"},
        {"data_bytes", Use::option, "Data packets beyond this many bytes of the file are left out",
         "67108864"}},
       start_capture});
  commands.push_back({"capture-stop",
                      Effect::query,
                      "End a capture, or all of them",
                      "capture-stop mads.pcap",
                      {{"file", Use::optional, "The file that it writes"}},
                      stop_capture});
  commands.push_back(
      {"trace-start", Effect::query, "Record from now on what becomes of each MAD",
       "trace-start --class sa",
       with_trace_filter(
           {{"file", Use::optional, "Also write the events here"},
            {"format", Use::option, "text, or json, which is the default for .jsonl and .json"},
            {"limit", Use::option, "How many of the latest events `trace` keeps", "10000"}}),
       start_trace});
  commands.push_back({"trace-stop",
                      Effect::query,
                      "End the trace and close its files",
                      "trace-stop",
                      {},
                      stop_trace});
  commands.push_back({"trace", Effect::query, "List the events recorded since trace-start",
                      "trace --last 10",
                      with_trace_filter({{"last", Use::option, "Only this many, from the end"}}),
                      list_trace, show_texts});
  commands.push_back(
      {"findings",
       Effect::query,
       "List how programs have misused umad and verbs, and mistakes in OpenSM's files",
       "findings",
       {},
       list_findings,
       show_texts});
  commands.push_back({"skip-timeouts",
                      Effect::change,
                      "Do not wait for timeouts that are certain to expire",
                      "skip-timeouts on",
                      {{"state", Use::optional, "on or off", "on"}},
                      set_skipping});
}

}  // namespace ibtwin::control
