// Why a verb or a work request failed.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "sim/fabric/observer.hpp"

namespace ibtwin::host::verbs {

/// A cause in words. Causes made from one pattern count as repeats of each other.
struct Reason {
  std::string_view pattern;
  std::string text;
};

/// Null if all went well.
using Failure = std::optional<Reason>;

/// The pattern must be a literal.
template <class... Arguments>
[[gnu::cold]] Reason because(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
#if FMT_VERSION >= 100000
  const fmt::string_view view = pattern.get();
#else
  const fmt::string_view view = pattern;
#endif
  return {.pattern = {view.data(), view.size()},
          .text = fmt::format(pattern, std::forward<Arguments>(arguments)...)};
}

/// Where a packet went no further.
struct Drop {
  fabric::PortId place = fabric::PortId::none;
  /// Without it the packet reached its adapter, and `reason` says why that ignored it.
  std::optional<fabric::Loss> loss;
  Reason reason;
  bool is_response = false;
};

struct Finding {
  enum class Kind : std::uint8_t {
    refused,
    bad_work_request,
    bad_access,
    bad_request,
    no_receive,
    cq_overrun,
    send_queue_stuck,
    wrong_psn,
    no_answer,
    message_lost,
    events_lost,
    cm_address,
    cm_route,
    cm_connection,
    cm_multicast,
  };

  Kind kind{};
  /// Whole sentences.
  Reason reason;
  std::optional<Drop> drop;
};

/// Thrown by a command, which must have changed nothing. With a reason it becomes a finding.
struct Refusal {
  std::errc error;
  Failure reason{};
};

template <class... Arguments>
[[noreturn]] void refuse(std::errc error, fmt::format_string<Arguments...> pattern,
                         Arguments&&... arguments) {
  throw Refusal{error, because(pattern, std::forward<Arguments>(arguments)...)};
}

}  // namespace ibtwin::host::verbs
