#include "sim/host/verbs/qp/queue_pair.hpp"

#include "sim/fabric/packets/data_path.hpp"
#include "sim/fabric/packets/keys.hpp"
#include "sim/host/call_faults.hpp"
#include "sim/host/sysfs/sysfs_text.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::host::verbs {

QueuePair::QueuePair(Context& context, const QpSetup& setup)
    : context_(context),
      setup_(setup),
      charge_(context.adapter().charge(Limit::qp)),
      domain_use_(setup.domain->users),
      send_cq_use_(setup.send_cq->users),
      receive_cq_use_(setup.receive_cq->users),
      async_events_(context, setup.user_handle),
      number_(context.adapter().qp_table().add(*this)) {}

QueuePair::~QueuePair() {
  context_.shared_memory().allow_doorbell(setup_.handle, false);
  adapter().stack().cancel_turn(*this);
  adapter().groups.detach_everywhere(*this);
  adapter().qp_table().remove(number_);
}

PKey QueuePair::p_key() const {
  return adapter().fabric()[port()].tables().p_keys[attributes_.p_key_index];
}

std::string QueuePair::title() const {
  return fmt::format("{} QP {:#x}", name(service()), raw(number_));
}

void QueuePair::modify(const ib_uverbs_modify_qp& request) {
  const QpAttributes wanted = modified(attributes_, request, service(), adapter());
  if (wanted.state == QpState::error) return fail();
  const QpState from = std::exchange(attributes_, wanted).state;
  if (state() == QpState::reset) {
    requester_.reset();
    responder_.reset();
  }
  if (state() == QpState::rtr) responder_.begin();
  if (state() == QpState::rts && from == QpState::rtr) requester_.begin();
  if (state() == QpState::sqd && from == QpState::rts) requester_.drain();
  if (state() == QpState::rts && from == QpState::sqd) requester_.resume();
  show_doorbell();
}

void QueuePair::show_doorbell() {
  const CallFaults& faults = adapter().stack().call_faults();
  const bool may_fail = faults.has(adapter().host(), host::Call::verb) ||
                        faults.has(adapter().host(), host::Call::write);
  context_.shared_memory().allow_doorbell(setup_.handle, takes_sends() && !may_fail);
}

fabric::Burst QueuePair::burst_to(const AddressVector& address, QpNumber destination) const {
  const fabric::Port& own = adapter().fabric()[port()];
  fabric::Burst burst{.envelope = {.source = own.lid(address.path_bits),
                                   .destination = address.destination,
                                   .sl = address.sl,
                                   .p_key = p_key(),
                                   .source_qp = number_,
                                   .destination_qp = destination,
                                   .origin = port()},
                      .headers = {.service = service()},
                      .mtu = bytes_in(attributes_.path_mtu),
                      .requester_port = port(),
                      .requester = number_};
  if (service() == wire::Service::ud) {
    burst.mtu = bytes_in(own.info.get(wire::port_info::neighbor_mtu));
  }
  if (const auto& global = address.global) {
    burst.envelope.global = {.source = gid_of(adapter().fabric(), adapter().place(attributes_.port),
                                              global->source_index),
                             .destination = global->destination,
                             .flow_label = global->flow_label,
                             .traffic_class = global->traffic_class,
                             .hop_limit = global->hop_limit};
  }
  return burst;
}

void QueuePair::transmit(fabric::Burst& burst) const {
  fabric::Fabric& fabric = adapter().fabric();
  if (adapter().is_ethernet(attributes_.port)) {
    fabric.lose(port(), fabric::Loss::ethernet, burst);
  } else if (adapter().is_down(attributes_.port)) {
    fabric.lose(port(), fabric::Loss::link_down, burst);
  } else if (partition_of(burst.envelope.p_key) == 0) {
    fabric.lose(port(), fabric::Loss::unused_p_key_index, burst);
  } else {
    fabric::transmit(fabric, port(), burst);
  }
}

// The checks of 9.6.1, after which a packet is dropped without an answer.
Failure QueuePair::check_addressing(fabric::PortId at, const fabric::Burst& burst) const {
  const fabric::Envelope& envelope = burst.envelope;
  if (state() < QpState::rtr || state() == QpState::error) {
    return because("{} is in the state {}", title(), name(state()));
  }
  if (burst.headers.service != service()) {
    return because("the packet is {}, and its receiver is {}", name(burst.headers.service),
                   title());
  }
  if (at != port()) return because("{} is on port {}", title(), raw(attributes_.port));
  if (adapter().is_down(attributes_.port)) {
    return because("{} is on {}, whose port is down", title(), adapter().device().name);
  }
  if (envelope.global && !is_multicast(envelope.destination) &&
      !adapter().has_gid(attributes_.port, envelope.global->destination)) {
    return because("the packet is for GID {}, and {} is on {}, which does not have it",
                   gid_text(envelope.global->destination), title(), adapter().device().name);
  }
  if (!fabric::are_partners(envelope.p_key, p_key())) {
    fabric::report_bad_key(adapter().fabric(), at, fabric::Loss::p_key, envelope);
    return because(
        "the packet has P_Key {:#06x}, and {} has {:#06x}. They must name one partition, and one "
        "of them must be a full member",
        raw(envelope.p_key), title(), raw(p_key()));
  }
  if (service() != wire::Service::ud) {
    if (envelope.source == attributes_.address.destination) return std::nullopt;
    return because("the packet comes from LID {}, and {} is connected to LID {}",
                   raw(envelope.source), title(), raw(attributes_.address.destination));
  }
  if (envelope.q_key == attributes_.q_key) return std::nullopt;
  fabric::report_bad_key(adapter().fabric(), at, fabric::Loss::q_key, envelope);
  return because("the packet has Q_Key {:#x}, and {} has {:#x}", envelope.q_key, title(),
                 attributes_.q_key);
}

void QueuePair::receive(fabric::PortId at, const fabric::Burst& burst) {
  if (setup_.blocks_own_multicast && is_multicast(burst.envelope.destination) &&
      adapter().stack().requester_of(burst) == this) {
    return;
  }
  if (Failure failure = check_addressing(at, burst)) {
    return adapter().stack().note_ignored(at, burst, std::move(*failure));
  }
  if (!is_response(burst.headers.operation)) return responder_.receive(burst);
  if (!requester_.receive(burst) && adapter().stack().requester_of(burst) != this) {
    adapter().stack().note_ignored(
        at, burst, because("the peer is connected to another QP, {:#x}", raw(number_)));
  }
}

void QueuePair::count(wire::Counter counter, std::uint32_t amount) const {
  if (attributes_.port != PortNumber{}) adapter().fabric()[port()].counters.add(counter, amount);
}

bool QueuePair::complete(CompletionQueue& queue, ib_uverbs_wc completion, bool is_solicited) {
  adapter().stack().copier().flush_writes();
  completion.qp_num = raw(number_);
  completion.port_num = raw(attributes_.port);
  if (queue.push(completion, is_solicited)) return true;
  fail(Event::qp_fatal);
  return false;
}

void QueuePair::fail(std::optional<Event> event) {
  if (std::exchange(attributes_.state, QpState::error) == QpState::error) return;
  if (event) async_events_.raise(*event);
  requester_.flush();
  responder_.flush();
  if (setup_.srq != nullptr) async_events_.raise(Event::last_wqe_reached);
  show_doorbell();
}

void QueuePair::fail_sending() {
  if (service() == wire::Service::rc || state() == QpState::error) return fail();
  attributes_.state = QpState::sqe;
  requester_.flush();
}

}  // namespace ibtwin::host::verbs
