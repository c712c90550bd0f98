#include "sim/host/mad/send.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "sim/host/kernel.hpp"
#include "sim/host/mad/agent.hpp"
#include "sim/wire/rmpp.hpp"

namespace ibtwin::host {
namespace {

namespace rmpp = wire::rmpp;
using wire::Mad;

/// Linux reads timeouts as signed, and a negative one never ends.
constexpr bool is_endless(std::uint32_t milliseconds) { return milliseconds > INT32_MAX; }

std::uint32_t ack_timeout(std::uint32_t timeout_ms) {
  constexpr std::uint32_t longest = 2000;
  if (is_endless(timeout_ms)) return timeout_ms;
  return timeout_ms == 0 ? longest : std::min(timeout_ms, longest);
}

}  // namespace

Send::Send(Agent& agent, const Header& header, const fabric::Packet& packet)
    : Timer(agent.port().clock()),
      agent_(agent),
      header_(header),
      packet_(packet),
      written_(packet.mad.part<MadHeader>(0)),
      retries_left_(header.retries) {}

void Send::send_packet(const MadHeader& written) {
  written_ = written;
  transmit();
}

void Send::transmit() {
  agent_.port().transmit(packet_);
  wait(header_.timeout_ms);
}

void Send::send_segments(Bytes message, std::uint32_t window) {
  const std::size_t per_segment = rmpp::data_size(packet_.mad);
  const Bytes data = message.subspan(Mad::size - per_segment);
  data_.assign(data.begin(), data.end());
  segments_ = std::max<std::uint32_t>(1, (data.size() + per_segment - 1) / per_segment);
  window_ = std::max<std::uint32_t>(window, 1);
  fill_window();
}

Message Send::report() const {
  Message message{.header = header_, .length = written_.size};
  message.header.status = ETIMEDOUT;
  message.mad.put(0, written_);
  return message;
}

void Send::acknowledge(std::uint32_t segment, std::uint32_t window) {
  if (window < window_ || segment < acknowledged_) return;
  if (segment > acknowledged_) retries_left_ = header_.retries;
  acknowledged_ = segment;
  window_ = window;
  if (!is_transferring()) {
    data_ = {};
    wait(header_.timeout_ms);
  } else if (sent_ < std::min(window_, segments_)) {
    fill_window();
  }
}

void Send::on_expiry() {
  if (const auto rest = std::exchange(postponed_ms_, 0); rest != 0 && !is_hopeless()) {
    return start(std::chrono::milliseconds(rest));
  }
  // A transfer that was acknowledged in full is not repeated for want of a response.
  if (retries_left_ == 0 || (segments_ > 0 && !is_transferring())) {
    return agent_.report_timeout(*this);
  }
  --retries_left_;
  if (segments_ == 0) return transmit();
  sent_ = acknowledged_;
  fill_window();
}

void Send::wait(std::uint32_t milliseconds) {
  if (is_endless(milliseconds)) return;
  const bool may_skip = agent_.port().kernel().skips_timeouts();
  postponed_ms_ = may_skip ? milliseconds : 0;
  start(std::chrono::milliseconds(may_skip ? 0 : milliseconds));
}

bool Send::is_hopeless() const {
  // Retries that take no time would, without a limit, keep the fabric from all else.
  constexpr std::uint32_t most_retries = 1000;
  return !is_heard_ && !wire::is_response(packet_.mad) && retries_left_ <= most_retries &&
         !agent_.port().fabric().faults().holds(packet_.mad.get(wire::mad::tid));
}

void Send::fill_window() {
  // One segment goes out even if the window is shut, so that a lost ACK is sent again.
  do {
    agent_.port().transmit({.envelope = packet_.envelope, .mad = segment(++sent_)});
  } while (sent_ < std::min(window_, segments_));
  wait(ack_timeout(header_.timeout_ms));
}

Mad Send::segment(std::uint32_t number) const {
  const std::size_t per_segment = rmpp::data_size(packet_.mad);
  const std::size_t padding = segments_ * per_segment - data_.size();
  const Bytes rest = Bytes(data_).subspan((number - 1) * per_segment);

  Mad mad = rmpp::headers_of(packet_.mad);
  std::fill(&mad.bytes[wire::mad::header_size], &mad.bytes[rmpp::header_end], 0);
  std::ranges::copy(rest.first(std::min(rest.size(), per_segment)), mad.bytes.end() - per_segment);
  mad.set(rmpp::version, 1);
  mad.set(rmpp::type, rmpp::Type::data);
  mad.set(rmpp::active, true);
  mad.set(rmpp::first, number == 1);
  mad.set(rmpp::last, number == segments_);
  mad.set(rmpp::segment, number);
  if (number == 1) mad.set(rmpp::payload_length, segments_ * rmpp::payload_size - padding);
  if (number == segments_) mad.set(rmpp::payload_length, rmpp::payload_size - padding);
  return mad;
}

}  // namespace ibtwin::host
