#include "sim/inspect/verbs_findings.hpp"

#include "sim/inspect/trace/describe.hpp"

namespace ibtwin::inspect {

std::string_view name_of(const host::verbs::Finding& finding) {
  using enum host::verbs::Finding::Kind;
  switch (finding.kind) {
    case refused: return "verb-refused";
    case bad_work_request: return "bad-work-request";
    case bad_access: return "bad-access";
    case bad_request: return "bad-request";
    case no_receive: return "no-receive";
    case cq_overrun: return "cq-overrun";
    case send_queue_stuck: return "send-queue-stuck";
    case wrong_psn: return "wrong-psn";
    case no_answer: return "no-answer";
    case message_lost: return "message-lost";
    case events_lost: return "events-lost";
    case cm_address: return "cm-address";
    case cm_route: return "cm-route";
    case cm_connection: return "cm-connection";
    case cm_multicast: return "cm-multicast";
  }
  return "";
}

std::string explain(const host::verbs::Finding& finding, const Names& names) {
  if (!finding.drop) return finding.reason.text;
  const host::verbs::Drop& drop = *finding.drop;
  return fmt::format("{} {} was dropped at {}: {}.", finding.reason.text,
                     drop.is_response ? "The request arrived, but the answer" : "The packet",
                     names.of(drop.place),
                     drop.loss ? describe(*drop.loss).explanation : drop.reason.text);
}

}  // namespace ibtwin::inspect
