#include "ibtwin/server/umad_session.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

namespace ibtwin::server {
namespace {

using protocol::Reply;
using protocol::Verb;
using namespace std::chrono_literals;

Reply reply_of(std::errc error, std::uint32_t value = 0) {
  return {.error = static_cast<int>(error), .value = value};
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
                         CallFaults& faults)
    : Timer(kernel.fabric().clock()),
      fabric_(kernel.fabric()),
      host_(kernel.hosts().host_of(port.device->node)),
      faults_(faults),
      socket_(socket),
      file_(kernel, port, this) {
  show_faults();
  ucred opener{};
  socklen_t size = sizeof opener;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &opener, &size);
  std::string name;
  std::getline(std::ifstream("/proc/" + std::to_string(opener.pid) + "/comm"), name);
  file_.set_owner({.pid = opener.pid, .name = std::move(name)});
  channel_->header_size = static_cast<std::uint32_t>(file_.header_size());
  if (const int error = send_reply(socket_, {}, {}, channel_.memfd())) {
    throw std::system_error(error, std::generic_category());
  }
}

bool UmadSession::handle(const Frame& frame) {
  if (!frame.is_request()) return false;
  if (frame.request().verb == Verb::rejoin) {
    send_reply(*frame.attached(), {}, {}, channel_.memfd());
    return true;
  }
  const auto reply = call(frame);
  channel_->header_size = static_cast<std::uint32_t>(file_.header_size());
  // A response that firmware gives is then waiting when the caller wakes.
  constexpr std::size_t events_for_a_response = 16;
  fabric_.run_until(fabric_.clock().now(), events_for_a_response);
  return reply && channel_.answer(frame.request(), *reply);
}

void UmadSession::show_faults() const {
  channel_->reads_may_fail = faults_.has(host_, Call::read) ? 1 : 0;
}

std::optional<Reply> UmadSession::call(const Frame& frame) {
  const Verb verb = frame.request().verb;
  if (const auto attempt = argument_of<protocol::ShortRead>(frame.payload());
      attempt && verb == Verb::short_read) {
    file_.note_short_read(attempt->message.sequence, attempt->message.size, attempt->room);
    return Reply{};
  }
  const Call kind = verb == Verb::write        ? Call::write
                    : verb == Verb::check_read ? Call::read
                                               : Call::ioctl;
  if (const int error = verb == Verb::refill ? 0 : faults_.error_for(host_, kind))
    return Reply{.error = error};
  switch (verb) {
    case Verb::check_read: return Reply{};
    case Verb::enable_pkey: return reply_of(file_.enable_pkey());
    case Verb::register_agent: return register_agent<ib_user_mad_reg_req>(frame.payload());
    case Verb::register_agent2: return register_agent<ib_user_mad_reg_req2>(frame.payload());
    case Verb::unregister_agent:
      if (const auto id = argument_of<std::uint32_t>(frame.payload())) {
        return reply_of(file_.unregister_agent(*id));
      }
      return std::nullopt;
    case Verb::write: return write(frame);
    case Verb::refill: flush(); return Reply{};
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
  channel_->arrived = ++arrived_;
  if (socket_had_room) flush();
}

std::size_t UmadSession::unread() const {
  constexpr std::uint32_t more_than_a_socket_holds = 4096;
  return std::min(delivered_ - channel_->read, more_than_a_socket_holds);
}

void UmadSession::flush() {
  while (const host::Message* message = file_.front()) {
    // Raised first, or a quick reader would take this message for a backlog.
    channel_->delivered = delivered_ + 1;
    if (const int error = deliver(*message)) {
      channel_->delivered = delivered_;
      // A reader asks for more as its socket empties. Any other lack is ours to wait out.
      if (error != EAGAIN) start(10ms);
      return;
    }
    ++delivered_;
    file_.pop();
  }
}

int UmadSession::deliver(const host::Message& message) const {
  const Bytes header = bytes_of(message.header).first(file_.header_size());
  const Bytes mad = message.bytes();
  const protocol::Delivery delivery{.sequence = delivered_,
                                    .size = static_cast<std::uint32_t>(header.size() + mad.size())};
  if (delivery.size <= protocol::max_inline)
    return send_frame(socket_, {bytes_of(delivery), header, mad});
  const Descriptor memfd = memfd_with(header, mad);
  if (!memfd) return ENOMEM;
  return send_frame(socket_, {bytes_of(delivery), header, mad.first(wire::Mad::size)}, *memfd);
}

}  // namespace ibtwin::server
