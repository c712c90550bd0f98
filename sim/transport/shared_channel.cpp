#include "sim/transport/shared_channel.hpp"

#include <linux/futex.h>
#include <sys/mman.h>

#include <algorithm>

namespace ibtwin::transport {
namespace {

using protocol::Channel;
using protocol::ring_size;

/// One that any process can take, that its holder's death frees, and that refuses its own holder.
void prepare(pthread_mutex_t& mutex) {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
  pthread_mutex_init(&mutex, &kind);
  pthread_mutexattr_destroy(&kind);
}

}  // namespace

SharedChannel::SharedChannel()
    : memfd_(memfd_create("ibtwin-channel", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  void* memory = MAP_FAILED;
  // Without the seals a client could shrink the file, and the server would die of SIGBUS.
  if (memfd_ && ftruncate(*memfd_, sizeof(Channel)) == 0 &&
      fcntl(*memfd_, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    memory = mmap(nullptr, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, *memfd_, 0);
  }
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  // A new memfd is all zeros. Writing them again would touch the rings' pages, which few files
  // need.
  channel_ = static_cast<Channel*>(memory);
  prepare(channel_->writer);
  prepare(channel_->reader);
  for (protocol::Answer& slot : channel_->answers) prepare(slot.caller);
}

SharedChannel::~SharedChannel() {
  channel_->attended_until = 0;
  wake_readers();
  munmap(channel_, sizeof(Channel));
}

bool SharedChannel::answer(std::uint32_t slot, std::uint32_t ticket, protocol::Reply reply) const {
  if (slot >= channel_->answers.size()) return false;
  protocol::Answer& place = channel_->answers[slot];
  place.reply = reply;
  place.ticket = ticket;
  if (place.is_asleep != 0) syscall(SYS_futex, &place.ticket, FUTEX_WAKE, 1);
  return true;
}

void SharedChannel::wake_readers() const {
  // A reader announces its sleep and then looks for messages. This is the same, the other way
  // round.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (channel_->is_dozing == 0 || channel_->is_dozing.exchange(0) == 0) return;
  syscall(SYS_futex, &channel_->is_dozing, FUTEX_WAKE, INT_MAX);
}

bool SharedChannel::look() {
  seen_before_ = std::exchange(seen_last_, channel_->submitted.load());
  if (seen_last_ - taken_ > ring_size) {
    // No shim has written that. Go on from there, or the ring would look busy for ever.
    taken_ = seen_before_ = seen_last_;
    settle();
  }
  for (std::uint32_t place = seen_before_; place != seen_last_ && place - taken_ < ring_size;
       ++place) {
    protocol::prefetch(channel_->submissions[place]);
  }
  return seen_last_ != taken_;
}

std::optional<SharedChannel::Write> SharedChannel::take_posted() {
  if (taken_ == seen_last_ || channel_->submissions[taken_].slot != protocol::Submission::posted) {
    return std::nullopt;
  }
  return take();
}

std::optional<SharedChannel::Write> SharedChannel::take_any() {
  if (taken_ == seen_last_ || !protocol::precedes(taken_, seen_before_)) return take_posted();
  return take();
}

SharedChannel::Write SharedChannel::take() {
  const protocol::Submission& submission = channel_->submissions[taken_++];
  std::memcpy(copy_.data(), submission.bytes.data(), copy_.size());
  return {.slot = submission.slot,
          .ticket = submission.ticket,
          .bytes = Bytes(copy_).first(std::min<std::size_t>(submission.size, copy_.size()))};
}

std::uint32_t SharedChannel::unread_parcels() const {
  return uses_parcels_ ? parcels_end_ - channel_->parcels_start : 0;
}

void SharedChannel::add_parcel(std::uint32_t sequence, Bytes header, Bytes mad) {
  if (!std::exchange(uses_parcels_, true)) channel_->uses_parcels = 1;
  protocol::Parcel& parcel = channel_->parcels[parcels_end_];
  parcel.sequence.store(sequence, std::memory_order_relaxed);
  parcel.size.store(static_cast<std::uint32_t>(header.size() + mad.size()),
                    std::memory_order_relaxed);
  std::ranges::copy(mad, std::ranges::copy(header, parcel.bytes.begin()).out);
  parcel.seal.store(++parcels_end_, std::memory_order_release);
  protocol::prefetch_for_writing(channel_->parcels[parcels_end_]);
}

void SharedChannel::show(std::uint32_t readable) const {
  channel_->readable.store(readable, std::memory_order_release);
}

void SharedChannel::move_parcels_to(int socket) {
  if (!std::exchange(uses_parcels_, false)) return;
  const std::uint32_t start = channel_->parcels_start.exchange(parcels_end_);
  for (std::uint32_t left = std::min(parcels_end_ - start, ring_size); left > 0; --left) {
    const protocol::Parcel& parcel = channel_->parcels[parcels_end_ - left];
    const Bytes bytes =
        Bytes(parcel.bytes).first(std::min<std::size_t>(parcel.size, parcel.bytes.size()));
    const protocol::Delivery delivery{.sequence = parcel.sequence,
                                      .size = static_cast<std::uint32_t>(bytes.size())};
    send_frame(socket, {bytes_of(delivery), bytes});
  }
  channel_->uses_parcels = 0;
}

}  // namespace ibtwin::transport
