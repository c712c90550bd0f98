#include "sim/host/verbs/context.hpp"

#include "sim/host/findings.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::host::verbs {

Context::Context(Adapter& adapter, SharedMemory& shared_memory, Process owner)
    : adapter_(adapter), shared_memory_(shared_memory), owner_(std::move(owner)) {
  adapter.add(*this);
}

void Context::report(Finding::Kind kind, Reason reason, std::optional<Drop> drop) {
  adapter_.stack().findings().add(
      {.kind = host::Finding::Kind::verbs,
       .verbs = {.kind = kind, .reason = std::move(reason), .drop = std::move(drop)}},
      {.process = owner_.name, .pid = owner_.pid, .host = adapter_.host()},
      adapter_.fabric().clock().now());
}

bool Context::push(EventChannel& channel, Bytes event) {
  if (channel.push(event)) return true;
  if (!channel.is_closed()) {
    report(Finding::Kind::events_lost,
           because("So many events were unread that further ones were lost. Read them with "
                   "ibv_get_async_event and ibv_get_cq_event."));
  }
  return false;
}

bool Context::raise(Event event, std::uint64_t subject) {
  const ib_uverbs_async_event_desc description{.element = subject, .event_type = raw(event)};
  return async_channel && push(*async_channel, bytes_of(description));
}

std::uint32_t AsyncEvents::settle() {
  if (sent_ > 0 && context_.async_channel) {
    sent_ -= context_.async_channel->withdraw(subject_, sizeof(ib_uverbs_async_event_desc));
  }
  return sent_;
}

}  // namespace ibtwin::host::verbs
