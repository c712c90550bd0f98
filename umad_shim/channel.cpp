#include "channel.hpp"

#include <linux/futex.h>
#include <sys/mman.h>

#include <algorithm>

namespace shim {
namespace {

using protocol::Answer;
using protocol::Channel;

/// A channel stays mapped after its file's close, until its place is wanted for another.
struct Mapping {
  /// Far below zero while one thread replaces the other two fields.
  std::atomic<int> users;
  std::uint32_t inode;
  Channel* channel;
};

constexpr int exclusive = INT_MIN / 2;
constinit std::array<Mapping, 4096> mappings{};
constinit std::atomic<pthread_t> waiting_thread;

Mapping& mapping_of(int fd) { return mappings[static_cast<unsigned>(fd) % mappings.size()]; }

void unmap(Channel* channel) {
  if (channel != nullptr) sys(SYS_munmap, channel, sizeof(Channel));
}

/// Null only in a signal handler that has interrupted a call on the last free one.
Answer* reserve_answer(const Link& link) {
  for (Answer& answer : link->answers) {
    if (lock(answer.caller, pthread_mutex_trylock) == 0) return &answer;
  }
  Answer& last = link->answers.back();
  return lock(last.caller) == 0 ? &last : nullptr;
}

/// Gives 0, or ENODEV if no answer will come.
int await_answer(const Link& link, Answer& answer, std::uint32_t ticket) {
  link.spin_until([&] { return answer.ticket == ticket; });
  const KeptErrno kept;
  constexpr timespec until_next_check{.tv_sec = 0, .tv_nsec = 50'000'000};
  for (std::uint32_t last = 0; (last = answer.ticket.load()) != ticket;) {
    const bool woken = syscall(SYS_futex, &answer.ticket, FUTEX_WAIT, last, &until_next_check) == 0;
    if (!woken && errno != EAGAIN && has_hung_up(link.fd())) return ENODEV;
  }
  return 0;
}

}  // namespace

Owned ask_for_memory(int fd, protocol::Memory which) {
  // A process that has inherited the file needs the Status too.
  find_home(Quiet::yes);
  std::array<int, 2> ends{};
  const long made = sys(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  if (made < 0) return Owned(made);
  const Owned near(ends[0]);
  if (send_frame(
          fd, {.opcode = protocol::Opcode::get_memory, .number = static_cast<std::uint32_t>(which)},
          nullptr, 0, *Owned(ends[1])) < 0) {
    return Owned(-ENODEV);
  }
  Owned memfd;
  const long result = receive_reply(*near, {}, &memfd);
  return result < 0 ? Owned(result) : std::move(memfd);
}

void note_waiting_thread() {
  if (waiting_thread != pthread_self()) waiting_thread = pthread_self();
}

int lock(pthread_mutex_t& mutex, int (*take)(pthread_mutex_t*)) {
  const int error = take(&mutex);
  return error == EOWNERDEAD ? pthread_mutex_consistent(&mutex) : error;
}

Link::Link(int fd, const Identity& identity, Owned memfd) : fd_(fd) {
  if (memfd || !find(identity.inode)) add(identity.inode, std::move(memfd));
  check_removal();
}

Link::Link(int fd) : fd_(fd) {
  const std::uint32_t inode = known_device(fd);
  if (inode == 0 || !find(inode)) error_ = EBADF;
  check_removal();
}

void Link::check_removal() {
  if (error_ == 0 && (channel_->state.is_removed != 0 || has_server_ended())) error_ = ENODEV;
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
  if (!memfd) memfd = ask_for_memory(fd_, protocol::Memory::channel);
  channel_ = map_shared<Channel>(memfd, PROT_READ | PROT_WRITE);
  if (channel_ == nullptr) error_ = *memfd == -ENODEV ? ENODEV : ENOMEM;
  Mapping& mapping = mapping_of(fd_);
  int nobody = 0;
  if (error_ != 0 || !mapping.users.compare_exchange_strong(nobody, exclusive)) return;
  unmap(std::exchange(mapping.channel, channel_));
  mapping.inode = inode;
  mapping.users += 1 - exclusive;
  users_ = &mapping.users;
}

Link::~Link() {
  if (users_ != nullptr) {
    --*users_;
  } else {
    unmap(channel_);
  }
}

int Link::send(protocol::Request request, Bytes payload, int attached) const {
  const pthread_t waiter = waiting_thread;
  request.sender = {.cpu = sched_getcpu(),
                    .has_reading_thread = waiter != 0 && waiter != pthread_self() ? 1U : 0U};
  const long sent = send_frame(fd_, request, payload.data(), payload.size(), attached);
  if (sent >= 0) return 0;
  return sent == -EPIPE || sent == -ECONNRESET ? ENODEV : static_cast<int>(-sent);
}

protocol::Reply Link::call(const Call& call) const {
  if (error_ != 0) return {.error = error_};
  Answer* answer = reserve_answer(*this);
  if (answer == nullptr) return {.error = ENOMEM};
  const protocol::Request request{
      .opcode = call.opcode,
      .number = call.number,
      .answer = static_cast<std::uint32_t>(answer - channel_->answers.data()),
      .ticket = ++answer->last_ticket};
  protocol::Reply reply{.error = send(request, call.payload, call.attached)};
  if (reply.error == 0) reply.error = await_answer(*this, *answer, request.ticket);
  if (reply.error == 0) {
    reply = answer->reply;
    const auto& bytes = channel_->answer_bytes[request.answer];
    std::copy_n(bytes.begin(),
                std::min({call.room.size(), bytes.size(), std::size_t{answer->size}}),
                call.room.begin());
  }
  pthread_mutex_unlock(&answer->caller);
  return reply;
}

}  // namespace shim
