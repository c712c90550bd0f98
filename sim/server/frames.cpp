#include "ibtwin/server/frames.hpp"

#include <cstring>

namespace ibtwin::server {

Frame::Outcome Frame::receive(int socket) {
  iovec room{buffer_.data(), buffer_.size()};
  msghdr message{.msg_iov = &room, .msg_iovlen = 1};
  protocol::Attachment attachment;
  attachment.lend_to(message);
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return errno == EAGAIN || errno == EINTR ? Outcome::nothing_yet : Outcome::closed;
  size_ = static_cast<std::size_t>(size);
  attached_ = Descriptor(attachment.received(message));
  return size == 0 ? Outcome::closed : Outcome::received;
}

bool Frame::is_request() const {
  return size_ >= sizeof(protocol::Request) && request().version == protocol::version;
}

protocol::Request Frame::request() const {
  protocol::Request request;
  std::memcpy(&request, buffer_.data(), sizeof request);
  return request;
}

int send_frame(int socket, std::initializer_list<Bytes> parts, int attached) {
  std::array<iovec, 3> pieces{};
  msghdr message{.msg_iov = pieces.data()};
  for (const Bytes part : parts) {
    pieces.at(message.msg_iovlen++) = {const_cast<std::uint8_t*>(part.data()), part.size()};
  }
  protocol::Attachment attachment;
  if (attached >= 0) attachment.attach(message, attached);
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? errno : 0;
}

int send_reply(int socket, protocol::Reply reply, std::string_view text, int attached) {
  const Bytes letters(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  return send_frame(socket, {bytes_of(reply), letters}, attached);
}

}  // namespace ibtwin::server
