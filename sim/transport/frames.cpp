#include "sim/transport/frames.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cstring>

namespace ibtwin::transport {

os::Descriptor new_socket(int flags) {
  os::Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0));
  if (!made) os::fail_with_errno("cannot make a socket");
  return made;
}

Frame::Outcome Frame::receive(int socket) {
  iovec room{buffer_.data(), buffer_.size()};
  msghdr message{.msg_iov = &room, .msg_iovlen = 1};
  protocol::Attachment attachment;
  attachment.lend_to(message);
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return errno == EAGAIN || errno == EINTR ? Outcome::nothing_yet : Outcome::closed;
  size_ = static_cast<std::size_t>(size);
  attached_ = os::Descriptor(attachment.received(message));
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

std::vector<std::uint8_t> contents_of(int memfd) {
  struct stat status {};
  if (fcntl(memfd, F_GET_SEALS) < 0 || fstat(memfd, &status) < 0 ||
      static_cast<std::size_t>(status.st_size) > protocol::max_write) {
    return {};
  }
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(status.st_size));
  if (pread(memfd, bytes.data(), bytes.size(), 0) != status.st_size) return {};
  return bytes;
}

bool fill_memfd(int memfd, Bytes first, Bytes second) {
  const std::array<iovec, 2> parts{{{const_cast<std::uint8_t*>(first.data()), first.size()},
                                    {const_cast<std::uint8_t*>(second.data()), second.size()}}};
  const auto size = static_cast<ssize_t>(first.size() + second.size());
  return fcntl(memfd, F_GET_SEALS) >= 0 && pwritev(memfd, parts.data(), parts.size(), 0) == size;
}

os::Descriptor memfd_with(Bytes bytes) {
  os::Descriptor memfd(memfd_create("ibtwin-message", MFD_CLOEXEC));
  if (!memfd || !fill_memfd(*memfd, bytes)) os::fail_with_errno("no room for a control message");
  return memfd;
}

int send_frame(int socket, std::initializer_list<Bytes> parts, int attached) {
  std::array<iovec, 2> pieces{};
  msghdr message{.msg_iov = pieces.data()};
  for (const Bytes part : parts) {
    pieces.at(message.msg_iovlen++) = {const_cast<std::uint8_t*>(part.data()), part.size()};
  }
  protocol::Attachment attachment;
  if (attached >= 0) attachment.attach(message, attached);
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? errno : 0;
}

int send_reply(int socket, protocol::Reply reply, std::string_view text, int attached) {
  return send_frame(socket, {bytes_of(reply), bytes_in(text)}, attached);
}

}  // namespace ibtwin::transport
