#include "sim/transport/umad_session.hpp"

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <fstream>

namespace ibtwin::transport {
namespace {

using protocol::Reply;
using namespace std::chrono_literals;

Reply reply_of(std::errc error, std::uint32_t value = 0) {
  return {.error = static_cast<int>(error), .value = value};
}

host::Process peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  host::Process process{.pid = peer.pid};
  std::getline(std::ifstream("/proc/" + std::to_string(peer.pid) + "/comm"), process.name);
  return process;
}

template <class T>
std::optional<T> argument_of(Bytes payload) {
  if (payload.size() != sizeof(T)) return std::nullopt;
  T argument;
  std::memcpy(&argument, payload.data(), sizeof argument);
  return argument;
}

}  // namespace

UmadSession::UmadSession(host::Kernel& kernel, const host::DevicePort& port, int socket,
                         host::CallFaults& faults)
    : Timer(kernel.fabric().clock()),
      fabric_(kernel.fabric()),
      host_(kernel.hosts().host_of(port.device->node)),
      faults_(faults),
      socket_(socket),
      file_(kernel, port, this, peer_of(socket)) {
  show_faults();
  channel_->header_size = static_cast<std::uint32_t>(file_.header_size());
  if (const int error = send_reply(socket_, {}, {}, channel_.memfd())) {
    throw std::system_error(error, std::generic_category());
  }
}

bool UmadSession::handle(const Frame& frame) {
  if (!frame.is_request()) return false;
  if (frame.request().opcode == protocol::Opcode::rejoin) {
    send_reply(*frame.attached(), {}, {}, channel_.memfd());
    return true;
  }
  // Every frame has the rings served first.
  if (frame.request().opcode == protocol::Opcode::doorbell) return true;
  const auto reply = call(frame);
  channel_->header_size = static_cast<std::uint32_t>(file_.header_size());
  await_firmware();
  return reply && channel_.answer(frame.request().slot, frame.request().ticket, *reply);
}

/// A response that firmware gives is then waiting when the caller wakes.
void UmadSession::await_firmware() {
  constexpr std::size_t events_for_a_response = 16;
  fabric_.run_until(fabric_.clock().now(), events_for_a_response);
}

void UmadSession::show_faults() const {
  channel_->reads_may_fail = faults_.has(host_, host::Call::read) ? 1 : 0;
  channel_->precedent = 0;
}

unsigned UmadSession::take_posted() { return take_all(&SharedChannel::take_posted); }

unsigned UmadSession::take_others() { return take_all(&SharedChannel::take_any); }

unsigned UmadSession::take_all(std::optional<SharedChannel::Write> (SharedChannel::*take)()) {
  unsigned count = 0;
  is_taking_ = true;
  for (; const auto submitted = (channel_.*take)(); ++count) carry_out(*submitted);
  is_taking_ = false;
  new_writes_ += count;
  return count;
}

void UmadSession::wake_readers() {
  if (std::exchange(announced_, delivered_) != delivered_) channel_.wake_readers();
}

void UmadSession::carry_out(const SharedChannel::Write& submitted) {
  Reply reply;
  try {
    if (submitted.is_posted()) {
      // It has returned already, before any fault that has been injected since.
      file_.write(submitted.bytes);
    } else {
      reply.error = faults_.error_for(host_, host::Call::write);
      if (reply.error == 0) reply = write_and_note(submitted.bytes);
    }
    await_firmware();
  } catch (const std::bad_alloc&) {
    reply.error = ENOMEM;
  }
  channel_.settle();
  channel_.answer(submitted.slot, submitted.ticket, reply);
}

Reply UmadSession::write_and_note(Bytes bytes) {
  const std::errc error = file_.write(bytes);
  const std::uint32_t likeness = protocol::Written(bytes, file_.header_size()).likeness();
  if (error == host::ok && likeness != 0 && !faults_.has(host_, host::Call::write)) {
    channel_->precedent = likeness;
  }
  return reply_of(error);
}

bool UmadSession::attend(RealClock::time_point now, int spinning_on) {
  constexpr auto promise = 200us;
  constexpr unsigned writes_of_a_busy_file = 16;
  if (now - last_write_ > round) streak_ = 0;
  if (new_writes_ > 0) {
    streak_ = std::min(streak_ + std::exchange(new_writes_, 0), writes_of_a_busy_file);
    last_write_ = now;
  }
  if (streak_ < writes_of_a_busy_file) {
    stop_attending();
    return false;
  }
  protocol::store_if_new(channel_->server_cpu, spinning_on);
  protocol::store_if_new(channel_->needs_doorbell, spinning_on == protocol::nowhere ? 1 : 0);
  if (!attended_until_ || *attended_until_ - now < promise / 2) {
    attended_until_ = now + promise;
    channel_->attended_until =
        std::chrono::nanoseconds(attended_until_->time_since_epoch()).count();
  }
  move_neglected_parcels(now);
  return true;
}

/// A thread may be waiting in the kernel, with or without the shim's knowledge.
void UmadSession::move_neglected_parcels(RealClock::time_point now) {
  const std::uint32_t oldest = delivered_ - channel_.unread_parcels();
  if (std::exchange(oldest_parcel_, oldest) != oldest || oldest == delivered_) oldest_since_ = now;
  if (needs_socket() || now - oldest_since_ >= round) move_parcels();
}

void UmadSession::stop_attending() {
  if (!std::exchange(attended_until_, std::nullopt)) return;
  channel_->attended_until = 0;
  channel_->wants_parcels = 0;
  move_parcels();
  channel_.wake_readers();
}

std::optional<Reply> UmadSession::call(const Frame& frame) {
  const protocol::Opcode opcode = frame.request().opcode;
  if (const auto attempt = argument_of<protocol::ShortRead>(frame.payload());
      attempt && opcode == protocol::Opcode::short_read) {
    file_.note_short_read(attempt->message.sequence, attempt->message.size, attempt->room);
    return Reply{};
  }
  const host::Call kind = opcode == protocol::Opcode::write        ? host::Call::write
                          : opcode == protocol::Opcode::check_read ? host::Call::read
                                                                   : host::Call::ioctl;
  if (const int error = opcode == protocol::Opcode::refill ? 0 : faults_.error_for(host_, kind))
    return Reply{.error = error};
  switch (opcode) {
    case protocol::Opcode::check_read: return Reply{};
    case protocol::Opcode::enable_pkey: return reply_of(file_.enable_pkey());
    case protocol::Opcode::register_agent:
      return register_agent<ib_user_mad_reg_req>(frame.payload());
    case protocol::Opcode::register_agent2:
      return register_agent<ib_user_mad_reg_req2>(frame.payload());
    case protocol::Opcode::unregister_agent:
      channel_->precedent = 0;
      if (const auto id = argument_of<std::uint32_t>(frame.payload())) {
        return reply_of(file_.unregister_agent(*id));
      }
      return std::nullopt;
    case protocol::Opcode::write: return write(frame);
    case protocol::Opcode::refill:
      channel_->wants_parcels = 0;
      move_parcels();
      flush();
      return Reply{};
    default: return std::nullopt;
  }
}

template <class Request>
std::optional<Reply> UmadSession::register_agent(Bytes argument) {
  auto request = argument_of<Request>(argument);
  if (!request) return std::nullopt;
  const std::errc error = file_.register_agent(*request);
  if constexpr (std::is_same_v<Request, ib_user_mad_reg_req2>) {
    if (error != host::ok) return reply_of(error, request->flags);
  }
  return reply_of(error, request->id);
}

Reply UmadSession::write(const Frame& frame) {
  if (!frame.payload().empty()) return reply_of(file_.write(frame.payload()));
  const std::vector<std::uint8_t> bytes = contents_of(*frame.attached());
  return bytes.empty() ? Reply{.error = ENOMEM} : reply_of(file_.write(bytes));
}

void UmadSession::on_message() {
  const bool socket_had_room = arrived_ == delivered_;
  channel_->arrived.store(++arrived_, std::memory_order_release);
  if (socket_had_room) flush();
}

void UmadSession::show_delivery() {
  channel_.show(++delivered_);
  if (!is_taking_) wake_readers();
}

std::size_t UmadSession::unread() const {
  constexpr std::uint32_t more_than_a_socket_holds = 4096;
  return std::min(delivered_ - channel_->read, more_than_a_socket_holds);
}

void UmadSession::flush() {
  while (const host::Message* message = file_.front()) {
    // Raised first, or a quick reader would take this message for a backlog.
    channel_->delivered.store(delivered_ + 1, std::memory_order_release);
    if (const int error = deliver(*message)) {
      channel_->delivered = delivered_;
      // A reader asks for more as its socket empties. Any other lack is ours to wait out.
      if (error != EAGAIN) start(10ms);
      return;
    }
    show_delivery();
    file_.pop();
  }
}

bool UmadSession::needs_socket() const { return channel_->wants_parcels == 0; }

void UmadSession::move_parcels() { channel_.move_parcels_to(socket_); }

/// Only while all that is unread would fit into the socket, where it may yet have to go.
bool UmadSession::may_use_ring() {
  if (!attended_until_ || needs_socket()) return false;
  const auto would_fit = [&] {
    const std::uint32_t unread = delivered_ - known_read_;
    return unread < protocol::ring_size && unread <= delivered_ - short_from_;
  };
  if (!would_fit()) known_read_ = channel_->read;
  return would_fit();
}

int UmadSession::deliver(const host::Message& message) {
  const Bytes header = bytes_of(message.header).first(file_.header_size());
  const Bytes mad = message.bytes();
  const protocol::Delivery delivery{.sequence = delivered_,
                                    .size = static_cast<std::uint32_t>(header.size() + mad.size())};
  if (delivery.size > protocol::max_in_ring) {
    channel_->short_from = short_from_ = delivered_ + 1;
  } else if (may_use_ring()) {
    channel_.add_parcel(delivered_, header, mad);
    return 0;
  }
  move_parcels();
  if (delivery.size <= protocol::max_inline)
    return send_frame(socket_, {bytes_of(delivery), header, mad});
  const os::Descriptor memfd = memfd_with(header, mad);
  if (!memfd) return ENOMEM;
  return send_frame(socket_, {bytes_of(delivery), header, mad.first(wire::Mad::size)}, *memfd);
}

}  // namespace ibtwin::transport
