#include "sim/inspect/findings.hpp"

#include <fmt/format.h>

#include "sim/host/findings.hpp"
#include "sim/inspect/trace/describe.hpp"
#include "sim/inspect/verbs_findings.hpp"
#include "sim/wire/rmpp.hpp"
#include "sim/wire/sa_records.hpp"
#include "sim/wire/smp.hpp"

namespace ibtwin::inspect {
namespace {

using host::Finding;

constexpr std::string_view life_without_an_sm =
    "without one there are no LIDs, no routes and no SA. Start opensm, or use --sm builtin or "
    "--sm opensm; until then only directed routes (-D) work.";
constexpr std::string_view how_to_get_an_sm = "Start opensm, or use --sm builtin or --sm opensm";

std::string_view finding_name(const Finding& finding) {
  using enum Finding::Kind;
  switch (finding.kind) {
    case verbs: return name_of(finding.verbs);
    case short_buffer: return "short-buffer";
    case duplicate_tid: return "duplicate-tid";
    case response_with_timeout: return "response-with-timeout";
    case unread_queue:
    case full_queue: return "unread-queue";
    case reply_needs_rmpp: return "reply-needs-rmpp";
    case route_refused:
    case route_broken: return "invalid-directed-route";
    case port_unmanaged:
    case sm_gone:
    case not_the_sm: return "no-sm";
    case sa_refusal: return "sa-refused";
    case unused_p_key_index: return "unused-p-key-index";
  }
  return "";
}

std::string why_route_is_refused(const wire::Mad& smp, const fabric::Port& port) {
  const unsigned pointer = smp.get(wire::smp::hop_pointer);
  const unsigned hops = smp.get(wire::smp::hop_count);
  if (hops > wire::smp::max_hops) {
    return fmt::format("its hop count is {}. A route has at most 63 hops", hops);
  }
  if (smp.get(wire::smp::returning)) {
    return fmt::format(
        "its way back, at hop pointer {} of {} hops, does not start at this port. "
        "Answer with the hop pointer and the paths that the request came with",
        pointer, hops);
  }
  if (pointer != 0) {
    return fmt::format(
        "its hop pointer is {} of {} hops, and an adapter cannot be a middle hop. "
        "Start a request with hop pointer 0",
        pointer, hops);
  }
  if (hops == 0) return "it ends on an adapter, yet has a DrDLID. Set DrDLID to 0xffff";
  return fmt::format("the first hop must be the port that sends it. Start the path with 0,{}",
                     raw(port.number));
}

std::string_view advice_on_refusal(const wire::Mad& request, wire::Status status) {
  namespace sa = wire::sa;
  const bool creates_group =
      request.get(wire::mad::attribute) == sa::member_record::layout.attribute &&
      request.get(wire::mad::method) == wire::Method::set;
  constexpr std::uint64_t p_key_component = 1U << 7U;
  const bool names_no_partition =
      (request.get(sa::component_mask) & p_key_component) != 0 &&
      partition_of(request.get(sa::within(sa::data_offset, sa::member_record::p_key))) == 0;
  if (creates_group && names_no_partition && status == sa::request_invalid) {
    return "The record's P_Key field is 0, which is no partition. Set it, to 0xffff for the "
           "default "
           "one; the umad's pkey_index does not fill it in";
  }
  if (request.get(wire::mad::attribute) == sa::p_key_record::layout.attribute &&
      request.get(sa::sm_key) == 0) {
    return "Only a request with the SM_Key may see these records, as with saquery --smkey 1";
  }
  switch (raw(status)) {
    case raw(sa::too_many_records):
      return "A Get must match one record: narrow it, or use GetTable";
    case raw(sa::insufficient_components):
      return "Set the missing fields, and their bits in the component mask";
    case raw(sa::invalid_gid): return "Check the GIDs in the record, with their subnet prefix";
    case raw(sa::denied): return "Check the SM_Key, and that the port may ask for this";
    case raw(sa::no_resources): return "Ask for less, or again later";
    case raw(wire::Status::bad_version): return "The SA's class version is 2";
    case raw(wire::Status::unsupported_method):
    case raw(wire::Status::unsupported_attribute): return "Check the method and the attribute id";
    default: return "Check the record's fields against its component mask";
  }
}

std::string about_reading(const Finding& finding) {
  using enum Finding::Kind;
  if (finding.kind == short_buffer) {
    return fmt::format(
        "Read a message of {} bytes into a buffer of {} again and again. It stays at the "
        "head of the queue until it fits: after ENOSPC, offer the length that umad_recv gave back.",
        finding.amount, finding.room);
  }
  if (finding.kind == unread_queue) {
    return fmt::format(
        "Never read its queue, in which {} messages were waiting. Responses and timeout "
        "reports pile up there: read them with umad_recv, or send with timeout 0.",
        finding.amount);
  }
  if (finding.kind == full_queue) {
    return fmt::format(
        "Left more than {} messages unread, so further MADs were dropped. Read the "
        "queue with umad_recv as fast as it fills.",
        finding.amount);
  }
  return fmt::format(
      "Got only the first segment of {}, whose PayloadLength is {}, because its agent has "
      "no RMPP and acknowledged nothing. Register with rmpp_version 1 to get the whole reply.",
      title_of(finding.packet.mad), finding.packet.mad.get(wire::rmpp::payload_length));
}

std::string about_missing_sm(const Finding& finding, const std::string& port) {
  const std::string sent = fmt::format("Sent {} to LID {}", title_of(finding.packet.mad),
                                       raw(finding.packet.envelope.destination));
  if (finding.kind == Finding::Kind::port_unmanaged) {
    return fmt::format("{}, but no subnet manager has brought {} up: {}", sent, port,
                       life_without_an_sm);
  }
  if (finding.kind == Finding::Kind::sm_gone) {
    return fmt::format("{}, where the subnet manager no longer runs, and the SA is part of it. {}.",
                       sent, how_to_get_an_sm);
  }
  return fmt::format(
      "{}, where no subnet manager runs. Send SA requests to the port's sm_lid, which is {}.", sent,
      finding.amount);
}

std::string explain_finding(const host::Findings::Entry& entry, const fabric::Fabric& fabric,
                            const Names& names) {
  using enum Finding::Kind;
  const Finding& finding = entry.first;
  const wire::Mad& mad = finding.packet.mad;
  const std::string title = title_of(mad);
  switch (finding.kind) {
    case verbs: return explain(finding.verbs, names);
    case short_buffer:
    case unread_queue:
    case full_queue:
    case reply_needs_rmpp: return about_reading(finding);
    case port_unmanaged:
    case sm_gone:
    case not_the_sm: return about_missing_sm(finding, names.of(entry.culprit.port));
    case duplicate_tid:
      return fmt::format(
          "Sent {} with transaction id {:#x} while an earlier request with it was "
          "outstanding, and got EINVAL. Only the lower 32 bits count: use a new id, or wait for "
          "the response or the timeout.",
          title, mad.get(wire::mad::tid) & UINT32_MAX);
    case response_with_timeout:
      return fmt::format(
          "Sent the response {} with a timeout of {} ms. Nothing answers a response, so it "
          "comes back as a read of 24 bytes with status ETIMEDOUT: send responses with timeout 0.",
          title, static_cast<std::int32_t>(finding.amount));
    case route_refused:
      return fmt::format("Sent {} along the directed route {}, and got EINVAL: {}.", title,
                         directed_path_of(mad),
                         why_route_is_refused(mad, fabric[entry.culprit.port]));
    case route_broken:
      return fmt::format(
          "Sent {} along the directed route {}, and it was dropped at {}: {}. Each number "
          "is the port to leave a node by; `ibnetdiscover -s` shows valid routes.",
          title, directed_path_of(mad), names.of(finding.place),
          describe(finding.loss).explanation);
    case sa_refusal:
      return fmt::format("The SA refused {}({}) with status {}. {}.", method_name(mad),
                         attribute_name(mad),
                         describe_status(wire::MgmtClass::administration, finding.status),
                         advice_on_refusal(mad, finding.status));
    case unused_p_key_index:
      return fmt::format(
          "Sent {} with a pkey_index that names no entry in the P_Key table of {}, so the "
          "adapter dropped it. Give umad_set_pkey the key's index, and not the key.",
          title, names.of(entry.culprit.port));
  }
  return "";
}

}  // namespace

std::vector<UmadFinding> umad_findings(host::Kernel& kernel, const Names& names) {
  kernel.audit();
  const host::Findings& found = kernel.findings();
  std::vector<UmadFinding> findings;
  for (const host::Findings::Entry& entry : found.entries()) {
    findings.push_back({.kind = finding_name(entry.first),
                        // Agents opened by Python or `ctl` belong to no process.
                        .process = entry.culprit.pid == 0 ? "agent" : entry.culprit.process,
                        .pid = entry.culprit.pid,
                        .host = kernel.hosts()[entry.culprit.host].name,
                        .count = entry.count,
                        .time = entry.time,
                        .message = explain_finding(entry, kernel.fabric(), names)});
  }
  if (found.left_out() > 0) {
    findings.push_back({.kind = "more",
                        .count = found.left_out(),
                        .time = findings.back().time,
                        .message = fmt::format("Only the first {} different findings are kept.",
                                               host::Findings::max_entries)});
  }
  return findings;
}

std::optional<std::string> hint_about_missing_sm(host::Kernel& kernel, const Names& names) {
  const fabric::PortId id = kernel.findings().port_seen_without_sm();
  if (id == fabric::PortId::none || kernel.fabric()[id].state() != wire::PortState::init)
    return std::nullopt;
  return without_controls(
      fmt::format("no subnet manager has brought {} up: {}", names.of(id), life_without_an_sm));
}

std::string finding_line(const UmadFinding& finding) {
  return without_controls(
      fmt::format("{}{}{} [{}]: {}", finding.process.empty() ? "a program" : finding.process,
                  finding.host.empty() ? "" : " on " + finding.host,
                  finding.count > 1 ? fmt::format(", {} times", finding.count) : "", finding.kind,
                  finding.message));
}

}  // namespace ibtwin::inspect
