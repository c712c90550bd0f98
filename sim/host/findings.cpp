#include "sim/host/findings.hpp"

#include "sim/wire/sa_records.hpp"

namespace ibtwin::host {
namespace {

std::uint64_t variety_of(const verbs::Finding& finding) {
  const std::hash<std::string_view> hash;
  // The words of a refusal have nothing in them that changes from one QP to the next.
  if (finding.kind == verbs::Finding::Kind::refused) return hash(finding.reason.text);
  const std::uint64_t variety = hash(finding.reason.pattern);
  if (!finding.drop) return variety;
  return variety +
         (finding.drop->loss ? raw(*finding.drop->loss) : hash(finding.drop->reason.pattern));
}

/// Tells apart findings of one kind that need different advice.
std::uint64_t variety_of(const Finding& finding) {
  namespace member_record = wire::sa::member_record;
  if (finding.kind == Finding::Kind::verbs) return variety_of(finding.verbs);
  if (finding.kind == Finding::Kind::route_broken) return raw(finding.loss);
  if (finding.kind != Finding::Kind::sa_refusal) return 0;
  const wire::Mad& request = finding.packet.mad;
  const wire::Attribute attribute = request.get(wire::mad::attribute);
  const bool lacks_p_key =
      attribute == member_record::layout.attribute &&
      partition_of(request.get(wire::sa::within(wire::sa::data_offset, member_record::p_key))) == 0;
  return std::uint64_t{raw(attribute)} << 32U | std::uint64_t{raw(finding.status)} << 16U |
         unsigned{raw(request.get(wire::mad::method))} << 8U | (lacks_p_key ? 1U : 0U);
}

}  // namespace

void Findings::add(const Finding& finding, const Culprit& culprit, fabric::Time time) {
  Key key{finding.kind, culprit.process, culprit.host, variety_of(finding)};
  if (const auto known = indexes_.find(key); known != indexes_.end()) {
    ++entries_[known->second].count;
  } else if (entries_.size() == max_entries) {
    ++left_out_;
  } else {
    indexes_.emplace(std::move(key), entries_.size());
    entries_.push_back({.first = finding, .culprit = culprit, .time = time, .count = 1});
  }
}

}  // namespace ibtwin::host
