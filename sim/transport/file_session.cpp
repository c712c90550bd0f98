#include "sim/transport/file_session.hpp"

#include <linux/futex.h>

#include <algorithm>
#include <tuple>

#include "sim/host/verbs/uverbs_file.hpp"

namespace ibtwin::transport {

using protocol::Opcode;
using protocol::ring_size;
using protocol::Unread;

FileSession::FileSession(host::Kernel& kernel, int socket, host::OpenRequest request)
    : kernel_(kernel), socket_(socket), request_(std::move(request)) {
  request_.reader = this;
  if (request_.kind == host::FileKind::uverbs) request_.client = &verbs_.emplace(request_.index);
  channel_->server_cpu = protocol::no_cpu;
  make_robust_mutex(channel_->writer);
  make_robust_mutex(channel_->reader);
  for (protocol::Answer& place : channel_->answers) make_robust_mutex(place.caller);
}

FileSession::~FileSession() {
  channel_->state.is_removed = 1;
  if (verbs_) verbs_->keep_queues();
}

std::errc FileSession::open() {
  host::Opened opened = host::open_device_file(kernel_, request_);
  file_ = std::move(opened.file);
  if (!file_) return opened.error;
  channel_->state.limits = file_->limits();
  show_faults();
  return host::ok;
}

void FileSession::show_faults() {
  channel_->state.reads_may_fail =
      kernel_.call_faults().has(request_.host, host::Call::read) ? 1 : 0;
  channel_->state.accepted_shapes = {};
}

std::errc FileSession::injected(host::Call call) {
  if (request_.kind == host::FileKind::netlink) return host::ok;
  return static_cast<std::errc>(kernel_.call_faults().error_for(request_.host, call));
}

/// A response that firmware gives is then unread when the write returns.
void FileSession::run_firmware() {
  constexpr std::size_t events_for_a_response = 16;
  kernel_.fabric().run_until(kernel_.fabric().clock().now(), events_for_a_response);
}

std::optional<FileSession::Result> FileSession::call(const Frame& frame) {
  const protocol::Request request = frame.request();
  host::FileCall call{.argument = frame.payload(), .descriptor = *frame.attached()};
  std::errc error = host::ok;
  switch (request.opcode) {
    case Opcode::write: error = write(frame, call); break;
    case Opcode::ioctl:
      // It may unregister an agent, or change the header's size.
      channel_->state.accepted_shapes = {};
      error = injected(host::Call::ioctl);
      if (error == host::ok) error = file_->ioctl(request.number, call);
      channel_->state.limits = file_->limits();
      break;
    case Opcode::peek: return peek(*frame.attached());
    case Opcode::pop:
      if (!file_->peek()) return std::nullopt;
      file_->pop();
      ++messages_popped_;
      fill_ring();
      break;
    case Opcode::sync: has_news_ = true; break;
    case Opcode::check_read: error = injected(host::Call::read); break;
    case Opcode::short_read:
      if (const auto size = frame.argument<std::uint32_t>())
        file_->note_short_read(messages_popped_ - channel_->unread.load().in_ring, *size,
                               request.number);
      break;
    default: return std::nullopt;
  }
  run_firmware();
  return Result{.reply = {.error = static_cast<int>(error),
                          .value = static_cast<std::uint32_t>(call.reply.size())},
                .bytes = std::move(call.reply)};
}

std::errc FileSession::write(const Frame& frame, host::FileCall& call) {
  if (const std::errc error = injected(host::Call::write); error != host::ok) return error;
  std::vector<std::uint8_t> attached;
  if (call.argument.empty()) {
    attached = contents_of(*frame.attached());
    if (attached.empty()) return std::errc::not_enough_memory;
    call = {.argument = attached};
  }
  const std::errc error = file_->write(call);
  if (error != host::ok || request_.kind != host::FileKind::umad) return error;
  const protocol::UmadWrite accepted(call.argument, file_->limits().min_read);
  if (accepted.is_for_firmware() && accepted.shape() != 0 &&
      !kernel_.call_faults().has(request_.host, host::Call::write)) {
    channel_->state.accepted_shapes[accepted.agent()] = accepted.shape();
  }
  return host::ok;
}

FileSession::Result FileSession::peek(int memfd) {
  fill_ring();
  const auto message = file_->peek();
  if (!message || unread() > 0) return {};
  if (memfd >= 0 && !fill_memfd(memfd, message->header, message->body))
    return {.reply = {.error = ENOMEM}};
  Result result{.reply = {.value = static_cast<std::uint32_t>(message->size())}};
  for (const Bytes part : {message->header, message->body}) {
    const Bytes start =
        part.first(std::min(part.size(), protocol::max_reply - result.bytes.size()));
    result.bytes.insert(result.bytes.end(), start.begin(), start.end());
  }
  return result;
}

bool FileSession::answer(const protocol::Request& request, const Result& result) {
  if (request.answer >= channel_->answers.size() || result.bytes.size() > protocol::max_reply)
    return false;
  std::ranges::copy(result.bytes, channel_->answer_bytes[request.answer].begin());
  protocol::Answer& place = channel_->answers[request.answer];
  place.reply = result.reply;
  place.size = static_cast<std::uint32_t>(result.bytes.size());
  place.ticket = request.ticket;
  syscall(SYS_futex, &place.ticket, FUTEX_WAKE, 1);
  return true;
}

void FileSession::look_at_writes() {
  writes_seen_ = channel_->writes_posted;
  // No shim has posted so many. Go on from there, or the ring would look full for ever.
  if (writes_seen_ - writes_taken_ > ring_size)
    channel_->writes_done = writes_taken_ = writes_seen_;
  for (std::uint32_t position = writes_taken_; position != writes_seen_; ++position)
    channel_->writes[position].prefetch();
}

unsigned FileSession::take_writes() {
  if (verbs_) {
    auto& uverbs = static_cast<host::verbs::UverbsFile&>(*file_);
    return verbs_->doorbells().take([&](std::uint32_t qp) { uverbs.ring_doorbell(qp); });
  }
  const unsigned count = writes_seen_ - writes_taken_;
  while (writes_taken_ != writes_seen_) {
    const protocol::Slot copy = channel_->writes[writes_taken_++];
    host::FileCall call{
        .argument = Bytes(copy.bytes).first(std::min<std::size_t>(copy.size, copy.bytes.size()))};
    // It has returned already. It can fail only if another thread has unregistered its agent since,
    // which on Linux would have cancelled it.
    std::ignore = file_->write(call);
    run_firmware();
    channel_->writes_done.store(writes_taken_, std::memory_order_release);
  }
  return count;
}

void FileSession::on_message() {
  has_news_ = true;
  if (file_) fill_ring();
}

void FileSession::fill_ring() {
  unsigned added = 0;
  for (std::size_t used = unread(); used + added < ring_size; ++added, ++messages_popped_) {
    const auto message = file_->peek();
    protocol::Slot& slot = channel_->messages[ring_end_ + added];
    if (!message || message->size() > slot.bytes.size()) break;
    slot.size = static_cast<std::uint32_t>(message->size());
    std::ranges::copy(message->body, std::ranges::copy(message->header, slot.bytes.begin()).out);
    file_->pop();
  }
  ring_end_ += added;
  const auto left = static_cast<std::uint32_t>(file_->queued());
  protocol::update(channel_->unread, [&](Unread& next) {
    next.in_ring = static_cast<std::uint8_t>(next.in_ring + added);
    next.at_server = left;
  });
}

void FileSession::send_wakeup(Wake whom) {
  // Far fewer than a socket holds. Only edge-triggered epoll has use for more than one.
  constexpr unsigned max_wakeups = 128;
  if (!has_news_) return;
  const std::uint8_t first = channel_->unread.load().first;
  if (std::exchange(last_first_, first) != first && whom == Wake::stalled_reader) return;
  has_news_ = false;
  bool is_counted = false;
  protocol::update(channel_->unread, [&](Unread& next) {
    is_counted = next.any() && next.wakeups < max_wakeups;
    if (is_counted) ++next.wakeups;
  });
  // A program that cannot be woken must not sleep for ever: it loses its device.
  if (is_counted && send_frame(socket_, {bytes_in("!")}) != 0) shutdown(socket_, SHUT_RDWR);
}

}  // namespace ibtwin::transport
