#include "channel.hpp"

#include <linux/futex.h>
#include <sys/mman.h>

namespace shim {
namespace {

using protocol::Answer;
using protocol::Channel;

/// A channel stays mapped after its file's close, until its place is wanted for another.
struct Mapping {
  /// Far below zero while one thread replaces the others.
  std::atomic<int> users;
  std::uint32_t inode;
  Channel* channel;
};

constexpr int exclusive = INT_MIN / 2;
constinit std::array<Mapping, 4096> mappings{};

Mapping& mapping_of(int fd) { return mappings[static_cast<unsigned>(fd) % mappings.size()]; }

void unmap(Channel* channel) {
  if (channel != nullptr) sys(SYS_munmap, channel, sizeof(Channel));
}

Owned ask_for_channel(int fd) {
  std::array<int, 2> ends{};
  const long made = sys(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  if (made < 0) return Owned(made);
  const Owned near(ends[0]);
  if (send_frame(fd, {.opcode = protocol::Opcode::rejoin}, nullptr, 0, *Owned(ends[1])) < 0) {
    return Owned(-ENODEV);
  }
  Owned memfd;
  const long result = receive_reply(*near, {}, &memfd);
  return result < 0 ? Owned(result) : std::move(memfd);
}

Answer* take_slot(const Link& link) {
  for (Answer& answer : link->answers) {
    if (take(answer.caller, pthread_mutex_trylock) == 0) return &answer;
  }
  Answer& last = link->answers.back();
  return take(last.caller) == 0 ? &last : nullptr;
}

protocol::Reply sleep_for_answer(int fd, Answer& answer, std::uint32_t ticket) {
  const KeptErrno kept;
  constexpr timespec patience{.tv_sec = 0, .tv_nsec = 50'000'000};
  for (std::uint32_t last = 0; (last = answer.ticket.load()) != ticket;) {
    const bool woken = syscall(SYS_futex, &answer.ticket, FUTEX_WAIT, last, &patience) == 0;
    if (!woken && errno != EAGAIN && has_hung_up(fd)) return {.error = ENODEV};
  }
  return answer.reply;
}

}  // namespace

int take(pthread_mutex_t& mutex, int (*lock)(pthread_mutex_t*)) {
  const int error = lock(&mutex);
  return error == EOWNERDEAD ? pthread_mutex_consistent(&mutex) : error;
}

Link::Link(int fd, const Identity& identity, Owned memfd) : fd_(fd) {
  if (memfd || !find(identity.inode)) add(identity.inode, std::move(memfd));
  if (error_ == 0) look_at_server();
}

Link::Link(int fd, std::uint32_t inode) : fd_(fd) {
  if (find(inode)) {
    look_at_server();
  } else {
    error_ = -EBADF;
  }
}

void Link::look_at_server() {
  // A promise that runs out tells of a server that has been descheduled or killed.
  const std::int64_t until = channel_->attended_until;
  if (until != 0 && nanoseconds() < until) promise_ = until;
}

bool Link::find(std::uint32_t inode) {
  Mapping& mapping = mapping_of(fd_);
  if (mapping.users++ < 0 || mapping.inode != inode) {
    --mapping.users;
    return false;
  }
  channel_ = mapping.channel;
  users_ = &mapping.users;
  return true;
}

void Link::add(std::uint32_t inode, Owned memfd) {
  Mapping& mapping = mapping_of(fd_);
  map(memfd ? std::move(memfd) : ask_for_channel(fd_));
  int nobody = 0;
  if (error_ != 0 || !mapping.users.compare_exchange_strong(nobody, exclusive)) return;
  unmap(std::exchange(mapping.channel, channel_));
  mapping.inode = inode;
  mapping.users += 1 - exclusive;
  users_ = &mapping.users;
}

void Link::map(Owned memfd) {
  const long address = memfd ? sys(SYS_mmap, nullptr, sizeof(Channel), PROT_READ | PROT_WRITE,
                                   MAP_SHARED, *memfd, 0L)
                             : *memfd;
  if (address < 0) {
    error_ = address == -ENODEV ? address : -ENOMEM;
  } else {
    channel_ = reinterpret_cast<Channel*>(address);  // NOLINT(performance-no-int-to-ptr)
  }
}

Link::~Link() {
  if (users_ != nullptr) {
    --*users_;
  } else {
    unmap(channel_);
  }
}

protocol::Reply Link::call(protocol::Opcode opcode, const void* payload, std::size_t size,
                           int attached) const {
  if (error_ != 0) return {.error = static_cast<int>(-error_)};
  const Call call(*this);
  if (!call) return {.error = ENOMEM};
  return call.await(call.send(opcode, payload, size, attached));
}

Call::Call(const Link& link)
    : link_(link),
      answer_(take_slot(link)),
      ticket_(answer_ == nullptr ? 0 : ++answer_->last_ticket) {}

Call::~Call() {
  if (answer_ != nullptr) pthread_mutex_unlock(&answer_->caller);
}

long Call::send(protocol::Opcode opcode, const void* payload, std::size_t size,
                int attached) const {
  return send_frame(link_.fd(), {.opcode = opcode, .slot = slot(), .ticket = ticket_}, payload,
                    size, attached);
}

protocol::Reply Call::await(long sent) const {
  if (sent < 0) return {.error = error_of_sending(sent)};
  const auto is_answered = [&] { return answer_->ticket == ticket_; };
  link_.spin_until(is_answered);
  if (is_answered()) return answer_->reply;
  answer_->is_asleep = 1;
  const protocol::Reply reply = sleep_for_answer(link_.fd(), *answer_, ticket_);
  answer_->is_asleep = 0;
  return reply;
}

int error_of_sending(long sent) {
  if (sent >= 0) return 0;
  return sent == -EPIPE || sent == -ECONNRESET ? ENODEV : static_cast<int>(-sent);
}

}  // namespace shim
