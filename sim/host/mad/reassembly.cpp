#include "sim/host/mad/reassembly.hpp"

#include <algorithm>
#include <utility>

#include "sim/host/mad/agent.hpp"

namespace ibtwin::host {
namespace {

namespace mad = wire::mad;
namespace rmpp = wire::rmpp;
using namespace std::chrono_literals;
using wire::Mad;

// Linux's values. The step is an eighth of its receive queue.
constexpr std::uint32_t window_step = 64;
constexpr fabric::Time time_to_complete = 40s;
constexpr fabric::Time time_to_forget = 10s;

}  // namespace

TransferId transfer_of(const fabric::Packet& packet) {
  return {.tid = packet.mad.get(mad::tid),
          .source = packet.envelope.source,
          .mgmt_class = packet.mad.get(mad::mgmt_class),
          .class_version = packet.mad.get(mad::class_version),
          .method = packet.mad.get(mad::method)};
}

Reassembly::Reassembly(Rmpp& rmpp, const fabric::Arrival& first)
    : Timer(rmpp.agent_.port().clock()),
      rmpp_(rmpp),
      first_(first),
      bytes_(first.packet.mad.bytes.begin(),
             first.packet.mad.bytes.end() - rmpp::data_size(first.packet.mad)) {
  start(time_to_complete);
}

bool Reassembly::is_new(const Mad& segment) const {
  const std::uint32_t number = segment.get(rmpp::segment);
  return !is_complete_ && number > received_ && number <= window_ && !early_.contains(number);
}

void Reassembly::take(const Mad& segment) {
  const std::uint32_t number = segment.get(rmpp::segment);
  if (number > window_) return;
  if (number <= acknowledged_ || is_complete_) return acknowledge();
  if (number <= received_) return;
  if (number > received_ + 1) {
    early_.emplace(number, segment);
    return;
  }

  Mad newest = segment;
  append(newest);
  while (auto next = early_.extract(received_ + 1)) append(newest = next.mapped());
  if (newest.get(rmpp::last)) return complete(newest);
  if (received_ < window_) return;
  window_ += window_step;
  acknowledge();
}

void Reassembly::append(const Mad& segment) {
  bytes_.insert(bytes_.end(), segment.bytes.end() - rmpp::data_size(segment), segment.bytes.end());
  ++received_;
}

void Reassembly::acknowledge() {
  acknowledged_ = received_;
  rmpp_.send_ack(first_, received_, window_);
}

void Reassembly::complete(const Mad& last) {
  is_complete_ = true;
  early_.clear();
  acknowledge();
  start(time_to_forget);

  const std::size_t payload =
      std::min<std::size_t>(last.get(rmpp::payload_length), rmpp::payload_size);
  std::vector<std::uint8_t> whole = std::exchange(bytes_, {});
  const auto padding = static_cast<std::ptrdiff_t>(rmpp::payload_size - payload);
  whole.erase(whole.end() - padding, whole.end());
  if (fabric::Observer* observer = rmpp_.agent_.port().fabric().observer()) {
    observer->on_reassembly(first_, received_, whole.size());
  }
  Message message{.length = whole.size(), .mad = first_.packet.mad};
  if (whole.size() > Mad::size) message.whole = std::move(whole);
  rmpp_.agent_.accept(first_, std::move(message));
}

void Reassembly::offer_window(std::uint32_t window) {
  if (is_complete_) offered_window_ = window;
}

void Reassembly::on_expiry() {
  if (!is_complete_) rmpp_.send_abort(first_, rmpp::Status::too_long);
  rmpp_.reassemblies_.erase(transfer_of(first_.packet));
}

}  // namespace ibtwin::host
