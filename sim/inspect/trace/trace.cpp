#include "sim/inspect/trace/trace.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sim/inspect/trace/describe.hpp"
#include "sim/wire/rmpp.hpp"
#include "sim/wire/sa.hpp"

namespace ibtwin::inspect {
namespace {

double seconds_at(const TraceEvent& event) {
  return std::chrono::duration<double>(event.time).count();
}

std::string tid_text(const wire::Mad& mad) {
  return fmt::format("{:#018x}", mad.get(wire::mad::tid));
}

/// Empty for a MAD that is no part of an RMPP transfer.
std::string describe_rmpp(const wire::Mad& mad) {
  namespace rmpp = wire::rmpp;
  if (!rmpp::is_active(mad)) return "";
  const std::uint32_t segment = mad.get(rmpp::segment);
  switch (mad.get(rmpp::type)) {
    case rmpp::Type::data:
      return fmt::format("DATA {}{}{} length {}", segment, mad.get(rmpp::first) ? " first" : "",
                         mad.get(rmpp::last) ? " last" : "", mad.get(rmpp::payload_length));
    case rmpp::Type::ack:
      return fmt::format("ACK {} window {}", segment, mad.get(rmpp::new_window));
    case rmpp::Type::stop: return "STOP";
    case rmpp::Type::abort: return fmt::format("ABORT {}", raw(mad.get(rmpp::status)));
  }
  return fmt::format("type {}", raw(mad.get(rmpp::type)));
}

bool shows_segment(const TraceEvent& event) {
  return event.kind <= TraceEvent::Kind::dropped && wire::rmpp::is_active(event.packet.mad);
}

/// Only an SA response says how long its records are.
std::optional<std::size_t> record_count(const TraceEvent& event) {
  const wire::Mad& mad = event.packet.mad;
  if (event.kind != TraceEvent::Kind::reassembled || !wire::is_response(mad) ||
      mad.get(wire::mad::mgmt_class) != wire::MgmtClass::administration) {
    return std::nullopt;
  }
  const std::size_t size = std::size_t{8} * mad.get(wire::sa::attribute_offset);
  const std::size_t data = event.length - std::min(event.length, wire::sa::data_offset);
  return size == 0 ? 0 : data / size;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_outcome(const TraceEvent& event, const Names& names) {
  switch (event.kind) {
    case TraceEvent::Kind::delivered: return "";
    case TraceEvent::Kind::timeout: return ": timed out";
    case TraceEvent::Kind::dropped:
      return fmt::format(": dropped at {}: {}", names.of(event.place),
                         describe(event.reason).explanation);
    case TraceEvent::Kind::reassembled: break;
  }
  const auto records = record_count(event);
  return fmt::format(": reassembled {}, {} bytes{}", counted(event.segments, "segment"),
                     event.length, records ? ", " + counted(*records, "record") : "");
}

std::string addressee_of(const TraceEvent& event, const Names& names) {
  if (event.receiver != fabric::PortId::none) return names.of(event.receiver);
  if (wire::is_directed(event.packet.mad)) return "?";
  return fmt::format("LID {}", raw(event.packet.envelope.destination));
}

}  // namespace

bool TraceFilter::passes(const TraceEvent& event, const fabric::Fabric& fabric) const {
  const wire::Mad& mad = event.packet.mad;
  const auto is_listed = [&](fabric::PortId port) {
    return port != fabric::PortId::none && std::ranges::count(nodes, fabric[port].node) > 0;
  };
  const std::uint64_t own = mad.get(wire::mad::tid);
  const bool has_tid = !tid || *tid == own || *tid == (own & UINT32_MAX);
  return kind.value_or(event.kind) == event.kind && has_tid && header.passes(mad) &&
         (nodes.empty() || is_listed(event.packet.envelope.origin) || is_listed(event.receiver) ||
          is_listed(event.place));
}

std::string trace_line(const TraceEvent& event, const Names& names) {
  const wire::Mad& mad = event.packet.mad;
  std::string line =
      fmt::format("{:.6f} {} > {} {}", seconds_at(event), names.of(event.packet.envelope.origin),
                  addressee_of(event, names), title_of(mad));
  if (const std::uint32_t modifier = mad.get(wire::mad::modifier); modifier != 0) {
    line += fmt::format(" modifier {:#x}", modifier);
  }
  if (wire::is_directed(mad)) line += " path " + directed_path_of(mad);
  line += " tid " + tid_text(mad);
  if (status_of(mad) != wire::Status::ok) {
    line += " status " + describe_status(mad.get(wire::mad::mgmt_class), status_of(mad));
  } else if (wire::is_response(mad)) {
    line += " status 0";
  }
  if (shows_segment(event)) line += " RMPP " + describe_rmpp(mad);
  return without_controls(line + describe_outcome(event, names));
}

nlohmann::ordered_json trace_json(const TraceEvent& event, const Names& names) {
  using Value = nlohmann::ordered_json;
  const wire::Mad& mad = event.packet.mad;
  const auto port = [&](fabric::PortId id) {
    return id == fabric::PortId::none ? Value() : Value(names.of(id));
  };
  const auto only_if = [](bool applies, const auto& value) {
    return applies ? Value(value) : Value();
  };
  const bool is_message = event.kind == TraceEvent::Kind::reassembled;
  const auto records = record_count(event);
  Value json;
  json["time"] = seconds_at(event);
  json["event"] = TraceEvent::kind_names[raw(event.kind)];
  json["sender"] = port(event.packet.envelope.origin);
  json["receiver"] = port(event.receiver);
  json["slid"] = raw(event.packet.envelope.source);
  json["dlid"] = raw(event.packet.envelope.destination);
  json["path"] = only_if(wire::is_directed(mad), directed_path_of(mad));
  json["class"] = class_name(mad);
  json["method"] = method_name(mad);
  json["attribute"] = attribute_name(mad);
  json["modifier"] = mad.get(wire::mad::modifier);
  json["tid"] = tid_text(mad);
  json["status"] = raw(status_of(mad));
  json["rmpp"] = only_if(shows_segment(event), describe_rmpp(mad));
  json["place"] = port(event.place);
  json["reason"] = only_if(event.kind == TraceEvent::Kind::dropped, describe(event.reason).name);
  json["segments"] = only_if(is_message, event.segments);
  json["bytes"] = only_if(is_message, event.length);
  json["records"] = only_if(records.has_value(), records.value_or(0));
  json["text"] = trace_line(event, names);
  return json;
}

}  // namespace ibtwin::inspect
