#include "sim/control/recorder.hpp"

#include "sim/fabric/packets/hop.hpp"
#include "sim/inspect/trace/pcap.hpp"

namespace ibtwin::control {

using inspect::TraceEvent;

Recorder::Recorder(Simulation& simulation, Pace pace)
    : Timer(simulation.fabric.clock()), names_(simulation.names), fabric_(simulation.fabric) {
  if (pace == Pace::manual) return;
  epoch_ = std::chrono::system_clock::now().time_since_epoch() - fabric_.clock().now();
}

Recorder::~Recorder() {
  publish();
  fabric_.observe(nullptr);
}

void Recorder::check_unused(const std::filesystem::path& path) const {
  const auto has_it = [&](const auto& each) { return each.file.is_at(path); };
  if (std::ranges::any_of(captures_, has_it) || std::ranges::any_of(trace_files_, has_it)) {
    throw Error(path.string() +
                " is being written already; stop that first, or choose another file");
  }
}

void Recorder::start_capture(const std::filesystem::path& path, Tap tap) {
  check_unused(path);
  os::GrowingFile& file = captures_.emplace_back(path, std::move(tap)).file;
  file.add(inspect::pcap_header());
  file.flush();
  update();
}

void Recorder::start_trace_file(const std::filesystem::path& path, inspect::TraceFilter filter,
                                bool as_json) {
  check_unused(path);
  publish();
  trace_files_.emplace_back(path, std::move(filter), as_json);
}

void Recorder::start_trace(inspect::TraceFilter filter, std::size_t limit) {
  publish();
  events_.clear();
  filter_ = std::move(filter);
  limit_ = limit;
  is_tracing_ = true;
  update();
}

std::list<Recorder::Capture> Recorder::stop_captures(const std::filesystem::path& path) {
  flush();
  std::list<Capture> ended;
  for (auto next = captures_.begin(); next != captures_.end();) {
    const auto capture = next++;
    if (path.empty() || capture->file.is_at(path)) {
      ended.splice(ended.end(), captures_, capture);
    }
  }
  update();
  return ended;
}

std::list<Recorder::TraceFile> Recorder::stop_trace() {
  flush();
  is_tracing_ = false;
  update();
  return std::exchange(trace_files_, {});
}

Json Recorder::list(const inspect::TraceFilter& filter, std::size_t last) {
  publish();
  std::deque<const TraceEvent*> chosen;
  for (const TraceEvent& event : events_) {
    if (filter.passes(event, fabric_)) chosen.push_back(&event);
    if (chosen.size() > last) chosen.pop_front();
  }
  Json events = Json::array();
  for (const TraceEvent* event : chosen) events.push_back(trace_json(*event, names_));
  return events;
}

void Recorder::update() {
  const auto is_running = [](const Capture& capture) { return capture.file.error().empty(); };
  fabric_.observe(is_tracing_ || std::ranges::any_of(captures_, is_running) ? this : nullptr);
}

bool Recorder::is_tapped(const Tap& tap, fabric::PortId port) const {
  return std::ranges::count(tap.nodes, fabric_[port].node) > 0;
}

void Recorder::write(Capture& capture, const fabric::Packet& packet, unsigned lane) {
  capture.file.add(inspect::pcap_record(packet, lane, epoch_ + fabric_.clock().now()));
  flush_soon();
}

void Recorder::write(Capture& capture, const fabric::Burst& burst, unsigned lane) {
  std::uint32_t packet = 0;
  for (; packet < burst.packets() && capture.data_bytes < capture.tap.max_data; ++packet) {
    const std::string record = inspect::pcap_record(
        burst, packet, lane, epoch_ + fabric_.clock().now(), capture.tap.max_payload);
    capture.file.add(record);
    capture.data_bytes += record.size();
    flush_soon();
  }
  capture.left_out += burst.packets() - packet;
}

template <class Carried>
void Recorder::capture_sending(const Carried& packet) {
  const fabric::PortId origin = packet.envelope.origin;
  for (Capture& capture : captures_) {
    const Tap& tap = capture.tap;
    if (tap.link != fabric::PortId::none || !(tap.nodes.empty() || is_tapped(tap, origin)))
      continue;
    write(capture, packet, lane_of(fabric_[origin], PortNumber::management, packet.envelope));
  }
}

template <class Carried>
void Recorder::capture_crossing(fabric::PortId exit, unsigned lane, const Carried& packet) {
  const fabric::PortId entry = fabric_[exit].peer;
  for (Capture& capture : captures_) {
    const Tap& tap = capture.tap;
    const bool enters_host = is_tapped(tap, entry) && !is_tapped(tap, packet.envelope.origin);
    if (tap.link == exit || tap.link == entry || enters_host) write(capture, packet, lane);
  }
}

void Recorder::on_send(const fabric::Packet& packet) { capture_sending(packet); }
void Recorder::on_send(const fabric::Burst& burst) { capture_sending(burst); }

void Recorder::on_crossing(fabric::PortId exit, unsigned lane, const fabric::Packet& packet) {
  capture_crossing(exit, lane, packet);
}

void Recorder::on_crossing(fabric::PortId exit, unsigned lane, const fabric::Burst& burst) {
  capture_crossing(exit, lane, burst);
}

void Recorder::on_loss(fabric::PortId at, fabric::Loss reason, const fabric::Packet& packet) {
  record({.kind = TraceEvent::Kind::dropped, .packet = packet, .place = at, .reason = reason});
}

void Recorder::on_arrival(const fabric::Arrival& arrival) {
  record({.kind = TraceEvent::Kind::delivered, .packet = arrival.packet, .receiver = arrival.port});
}

void Recorder::on_refusal(const fabric::Arrival& arrival, fabric::Loss reason) {
  if (latest_ && latest_->kind == TraceEvent::Kind::delivered &&
      latest_->receiver == arrival.port && latest_->packet.mad == arrival.packet.mad) {
    latest_.reset();
  }
  record({.kind = TraceEvent::Kind::dropped,
          .packet = arrival.packet,
          .receiver = arrival.port,
          .place = arrival.port,
          .reason = reason});
}

void Recorder::on_reassembly(const fabric::Arrival& first, std::uint32_t segments,
                             std::size_t length) {
  record({.kind = TraceEvent::Kind::reassembled,
          .packet = first.packet,
          .receiver = first.port,
          .segments = segments,
          .length = length});
}

void Recorder::on_timeout(const fabric::Packet& sent) {
  record({.kind = TraceEvent::Kind::timeout, .packet = sent});
}

void Recorder::record(TraceEvent event) {
  if (!is_tracing_) return;
  publish();
  event.time = fabric_.clock().now();
  latest_ = event;
  flush_soon();
}

void Recorder::publish() {
  if (!latest_) return;
  const TraceEvent event = *std::exchange(latest_, std::nullopt);
  if (filter_.passes(event, fabric_)) {
    if (events_.size() == limit_) events_.pop_front();
    events_.push_back(event);
  }
  for (TraceFile& trace : trace_files_) {
    if (!trace.file.error().empty() || !trace.filter.passes(event, fabric_)) continue;
    trace.file.add(
        (trace.is_json ? to_text(trace_json(event, names_)) : trace_line(event, names_)) + '\n');
  }
}

void Recorder::flush_soon() {
  if (!running()) start(fabric::Time::zero());
}

void Recorder::flush() {
  publish();
  for (Capture& capture : captures_) capture.file.flush();
  for (TraceFile& trace : trace_files_) trace.file.flush();
  update();
}

}  // namespace ibtwin::control
