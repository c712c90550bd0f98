// A send work request on its way: its checks, and the bursts that carry it.
#pragma once

#include "sim/fabric/packets/burst.hpp"
#include "sim/host/verbs/address.hpp"
#include "sim/host/verbs/finding.hpp"
#include "sim/host/verbs/queues/work_request.hpp"

namespace ibtwin::host::verbs {

class QueuePair;

struct Message {
  /// What went wrong on this side. It is reported when all earlier messages have completed.
  struct Error {
    Status status{};
    Reason reason;
  };

  SendRequest request;
  wire::Psn first_psn{};
  /// How many PSNs it takes. Work that sends nothing takes none.
  std::uint32_t packets = 0;
  std::optional<Error> error;

  [[nodiscard]] Opcode opcode() const { return request.entry.opcode; }
  [[nodiscard]] bool has(std::uint32_t flag) const { return (request.entry.flags & flag) != 0; }
  [[nodiscard]] wire::Psn end_psn() const { return first_psn + packets; }
  [[nodiscard]] bool is_local() const {
    return opcode() == Opcode::local_invalidate || opcode() == Opcode::bind_window;
  }
  [[nodiscard]] bool is_atomic() const {
    return opcode() == Opcode::compare_swap || opcode() == Opcode::fetch_add;
  }
  /// Whether it needs a response with data, for which no plain acknowledgement can stand.
  [[nodiscard]] bool fetches() const { return opcode() == Opcode::rdma_read || is_atomic(); }

  /// Checks the request, and sets `packets` or `error`.
  void prepare(const QueuePair& qp, wire::Psn psn);
  /// The burst that starts at that PSN, with its payload in the Stack's buffer. Sets `error` if it
  /// gives none.
  std::optional<fabric::Burst> burst_from(const QueuePair& qp, wire::Psn psn);
  [[nodiscard]] ib_uverbs_wc completion(Status status) const;
};

/// How many PSNs a request takes: for a read, those of its response.
std::uint32_t psns_of(const fabric::Burst& request);

}  // namespace ibtwin::host::verbs
