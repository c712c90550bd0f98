#include "sim/host/verbs/qp/message.hpp"

#include <endian.h>

#include <algorithm>

#include "sim/host/verbs/qp/queue_pair.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::host::verbs {
namespace {

bool offers(wire::Service service, Opcode opcode) {
  switch (opcode) {
    case Opcode::send:
    case Opcode::send_with_immediate: return true;
    case Opcode::rdma_write:
    case Opcode::rdma_write_with_immediate:
    case Opcode::local_invalidate:
    case Opcode::bind_window: return service != wire::Service::ud;
    case Opcode::send_with_invalidate:
    case Opcode::rdma_read:
    case Opcode::compare_swap:
    case Opcode::fetch_add: return service == wire::Service::rc;
  }
  return false;
}

const AddressHandle* address_handle_of(const SendEntry& entry, const QueuePair& qp) {
  const AddressHandle* handle =
      qp.context().address_handles.find(entry.datagram.address_handle - 1);
  const bool fits = handle != nullptr && handle->domain == qp.setup().domain &&
                    handle->vector.port == qp.attributes().port;
  return fits ? handle : nullptr;
}

std::optional<Message::Error> error_in(const Message& message, const QueuePair& qp) {
  using Error = Message::Error;
  const SendRequest& request = message.request;
  if (!request.is_intact) {
    return Error{Status::local_qp_operation_error,
                 because("its entry in the send queue has been overwritten")};
  }
  if (!offers(qp.service(), message.opcode())) {
    return Error{Status::local_qp_operation_error,
                 because("{} has no opcode {}", name(qp.service()), raw(message.opcode()))};
  }
  if (message.fetches() && !request.inline_data.empty()) {
    return Error{Status::local_qp_operation_error, because("only sends and writes can be inline")};
  }
  if (message.is_atomic() && request.length < wire::atomic_size) {
    return Error{Status::local_length_error,
                 because("its buffers have {} bytes, and the result has 8", request.length)};
  }
  if (const auto most = qp.adapter().limit(Limit::message_size); request.length > most) {
    return Error{Status::local_length_error,
                 because("it has {} bytes, and max_msg_sz is {}", request.length, most)};
  }
  return std::nullopt;
}

void describe_operation(const SendRequest& request, wire::TransportHeaders& headers) {
  using wire::Operation;
  const SendEntry& entry = request.entry;
  const auto aim = [&](Operation operation, const auto& target) {
    headers.operation = operation;
    headers.address = target.address;
    headers.r_key = target.r_key;
    headers.dma_length = static_cast<std::uint32_t>(request.length);
  };
  switch (entry.opcode) {
    case Opcode::rdma_write:
    case Opcode::rdma_write_with_immediate: aim(Operation::rdma_write, entry.rdma); break;
    case Opcode::rdma_read: aim(Operation::read_request, entry.rdma); break;
    case Opcode::compare_swap:
      aim(Operation::compare_swap, entry.atomic);
      headers.compare = entry.atomic.compare_or_add;
      headers.swap_or_add = entry.atomic.swap;
      break;
    case Opcode::fetch_add:
      aim(Operation::fetch_add, entry.atomic);
      headers.swap_or_add = entry.atomic.compare_or_add;
      break;
    default: headers.operation = Operation::send;
  }
  if (entry.opcode == Opcode::send_with_immediate ||
      entry.opcode == Opcode::rdma_write_with_immediate) {
    headers.trailer = wire::Trailer::immediate;
    headers.trailer_value = be32toh(entry.trailer);
  } else if (entry.opcode == Opcode::send_with_invalidate) {
    headers.trailer = wire::Trailer::invalidate;
    headers.trailer_value = entry.trailer;
  }
  headers.is_solicited = (entry.flags & send_flag::solicited) != 0;
}

/// With only its envelope.
std::optional<fabric::Burst> addressed_burst(Message& message, const QueuePair& qp) {
  const QpAttributes& attributes = qp.attributes();
  if (qp.service() != wire::Service::ud) return qp.burst_to(attributes.address, attributes.peer);

  const SendEntry& entry = message.request.entry;
  const AddressHandle* handle = address_handle_of(entry, qp);
  if (handle == nullptr) {
    message.error = {Status::local_qp_operation_error,
                     because("its address handle has been destroyed, or is of another protection "
                             "domain or port than the QP")};
    return std::nullopt;
  }
  fabric::Burst burst =
      qp.burst_to(handle->vector, QpNumber{entry.datagram.qp & wire::qp_number_mask});
  if (message.request.length > burst.mtu) {
    message.error = {Status::local_length_error,
                     because("it has {} bytes, and a datagram must fit the port's MTU of {}",
                             message.request.length, burst.mtu)};
    return std::nullopt;
  }
  // A Q_Key with its highest bit set stands for the QP's own (C10-15).
  const bool is_own = entry.datagram.q_key >> 31U != 0;
  burst.envelope.q_key = is_own ? attributes.q_key : entry.datagram.q_key;
  return burst;
}

}  // namespace

void Message::prepare(const QueuePair& qp, wire::Psn psn) {
  first_psn = psn;
  error = error_in(*this, qp);
  if (error || is_local()) return;
  const bool is_one_packet = is_atomic() || qp.service() == wire::Service::ud;
  packets = is_one_packet
                ? 1
                : fabric::Burst::packets_for(request.length, bytes_in(qp.attributes().path_mtu));
}

std::optional<fabric::Burst> Message::burst_from(const QueuePair& qp, wire::Psn psn) {
  constexpr std::uint64_t most = fabric::Burst::max_payload;
  std::optional<fabric::Burst> burst = addressed_burst(*this, qp);
  if (!burst) return burst;
  describe_operation(request, burst->headers);
  burst->headers.psn = psn;
  if (is_atomic()) return burst;

  const std::uint64_t offset = std::uint64_t{psn - first_psn} * burst->mtu;
  const std::uint64_t size = std::min(request.length - offset, most - offset % most);
  if (opcode() == Opcode::rdma_read) {
    // A long read becomes several, so that each response is one burst.
    burst->headers.address += offset;
    burst->headers.dma_length = static_cast<std::uint32_t>(size);
    return burst;
  }

  burst->position = {.is_first = offset == 0, .is_last = offset + size == request.length};
  const WritableBytes payload = qp.adapter().stack().payload_buffer(size);
  burst->payload = payload;
  if (request.buffers.empty()) {
    std::copy_n(request.inline_data.data() + offset, size, payload.begin());
  } else if (Failure failure =
                 qp.adapter().keys().gather(qp.accessor(), request.buffers, offset, payload)) {
    error = {Status::local_protection_error, std::move(*failure)};
    burst.reset();
  }
  return burst;
}

ib_uverbs_wc Message::completion(Status status) const {
  ib_uverbs_wc result{.wr_id = request.entry.id, .status = raw(status)};
  if (status != Status::success) return result;
  result.byte_len = is_atomic() ? wire::atomic_size : static_cast<std::uint32_t>(request.length);
  switch (opcode()) {
    case Opcode::rdma_write:
    case Opcode::rdma_write_with_immediate: result.opcode = IB_UVERBS_WC_RDMA_WRITE; break;
    case Opcode::rdma_read: result.opcode = IB_UVERBS_WC_RDMA_READ; break;
    case Opcode::compare_swap: result.opcode = IB_UVERBS_WC_COMP_SWAP; break;
    case Opcode::fetch_add: result.opcode = IB_UVERBS_WC_FETCH_ADD; break;
    case Opcode::local_invalidate: result.opcode = IB_UVERBS_WC_LOCAL_INV; break;
    case Opcode::bind_window: result.opcode = IB_UVERBS_WC_BIND_MW; break;
    default: result.opcode = IB_UVERBS_WC_SEND;
  }
  return result;
}

std::uint32_t psns_of(const fabric::Burst& request) {
  return request.headers.operation == wire::Operation::read_request
             ? fabric::Burst::packets_for(request.headers.dma_length, request.mtu)
             : request.packets();
}

}  // namespace ibtwin::host::verbs
