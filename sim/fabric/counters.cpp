#include "sim/fabric/counters.hpp"

#include <algorithm>

#include "sim/fabric/packet.hpp"

namespace ibtwin::fabric {

std::uint64_t Counters::operator[](Counter counter) const {
  const auto found = std::ranges::find(totals_, counter, &Total::first);
  return share_of_smps(counter) + (found == totals_.end() ? 0 : found->second);
}

void Counters::add(Counter counter, std::uint64_t amount) {
  if (auto found = std::ranges::find(totals_, counter, &Total::first); found != totals_.end()) {
    found->second += amount;
  } else {
    totals_.emplace_back(counter, amount);
  }
}

std::vector<Counter> Counters::moved() const {
  std::vector<Counter> found;
  for (const Total& total : totals_) {
    if (share_of_smps(total.first) == 0) found.push_back(total.first);
  }
  for (Counter each{}; sent_smps_ + received_smps_ > 0 && each <= Counter::vl15_rcv_packets;
       each = each + 1) {
    if (share_of_smps(each) != 0) found.push_back(each);
  }
  std::erase_if(found, [&](Counter counter) { return (*this)[counter] == 0; });
  return found;
}

std::uint64_t Counters::share_of_smps(Counter counter) const {
  switch (counter) {
    case Counter::xmit_packets:
    case Counter::unicast_xmit_packets: return sent_smps_;
    case Counter::xmit_data: return sent_smps_ * Envelope{}.words();
    case Counter::rcv_packets:
    case Counter::unicast_rcv_packets:
    case Counter::vl15_rcv_packets: return received_smps_;
    case Counter::rcv_data:
    case Counter::vl15_rcv_data: return received_smps_ * Envelope{}.words();
    default: return 0;
  }
}

}  // namespace ibtwin::fabric
