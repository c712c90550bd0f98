#include "ibtwin/host/mishaps.hpp"

#include "ibtwin/wire/sa_records.hpp"

namespace ibtwin::host {
namespace {

/// Tells apart mishaps of one kind that need different advice.
std::uint64_t variety_of(const Mishap& mishap) {
  namespace member_record = wire::sa::member_record;
  if (mishap.kind == Mishap::Kind::route_broken) return raw(mishap.loss);
  if (mishap.kind != Mishap::Kind::sa_refusal) return 0;
  const wire::Mad& request = mishap.packet.mad;
  const wire::Attribute attribute = request.get(wire::mad::attribute);
  const bool lacks_p_key =
      attribute == member_record::layout.attribute &&
      partition_of(request.get(wire::sa::within(wire::sa::data_offset, member_record::p_key))) == 0;
  return std::uint64_t{raw(attribute)} << 32U | std::uint64_t{raw(mishap.status)} << 16U |
         unsigned{raw(request.get(wire::mad::method))} << 8U | (lacks_p_key ? 1U : 0U);
}

}  // namespace

void Mishaps::add(const Mishap& mishap, const Culprit& culprit, fabric::Time time) {
  Key key{mishap.kind, culprit.process, culprit.host, variety_of(mishap)};
  if (const auto known = indexes_.find(key); known != indexes_.end()) {
    ++entries_[known->second].count;
  } else if (entries_.size() == max_entries) {
    ++left_out_;
  } else {
    indexes_.emplace(std::move(key), entries_.size());
    entries_.push_back({.first = mishap, .culprit = culprit, .time = time, .count = 1});
  }
}

}  // namespace ibtwin::host
