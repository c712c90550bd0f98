#include "sim/manager/sa/query.hpp"

#include <algorithm>

#include "sim/wire/rmpp.hpp"

namespace ibtwin::manager {

Numbers Pattern::narrow(wire::Field<unsigned> field, unsigned first, unsigned last) const {
  const auto only = get(field);
  if (!only) return {first, last + 1};
  return {*only, *only >= first && *only <= last ? *only + 1 : *only};
}

bool Pattern::matches(const Record& record) const {
  std::uint8_t differences = 0;
  for (std::size_t at = 0; at < Record::size; ++at) {
    differences |= (record.bytes[at] ^ wanted.bytes[at]) & care.bytes[at];
  }
  return differences == 0;
}

Query::Query(const Subnet& asked, const host::Message& request, fabric::PortId sender,
             const sa::Layout& layout)
    : subnet(asked),
      fabric(asked.fabric),
      message(request),
      method(request.mad.get(wire::mad::method)),
      requester(sender),
      is_trusted(request.mad.get(sa::sm_key) == sm_key),
      bytes_(sa::data_offset) {
  answer_with(layout);
  std::copy_n(&request.mad.bytes[sa::data_offset], layout.size, wanted.bytes.begin());
  std::uint64_t mask = request.mad.get(sa::component_mask);
  unsigned start = 0;
  for (const unsigned width : layout.components) {
    for (unsigned done = 0; (mask & 1U) != 0 && done < width; done += 8) {
      care.set_bits({.bit = start + done, .width = std::min(8U, width - done)}, UINT8_MAX);
    }
    start += width;
    mask >>= 1U;
  }
}

void Query::answer_with(const sa::Layout& layout) {
  layout_ = &layout;
  max_count_ = wants_table() ? max_answer_bytes / layout.size : 1;
}

void Query::add(const Record& record) {
  if (++count_ > max_count_) return;
  bytes_.insert(bytes_.end(), record.bytes.begin(), record.bytes.begin() + layout_->size);
}

std::vector<std::uint8_t> Query::finish(Status status) {
  if (status == Status::ok && is_full()) {
    status = wants_table() ? sa::no_resources : sa::too_many_records;
  } else if (status == Status::ok && count_ == 0 && !wants_table()) {
    status = sa::no_records;
  }
  wire::Mad head = message.mad;
  std::fill(&head.bytes[wire::mad::header_size], &head.bytes[wire::rmpp::header_end], 0);
  if (method == wire::Method::set) head.set(wire::mad::method, wire::Method::get);
  head.set(wire::mad::response_bit, true);
  head.set(wire::mad::status, status);
  head.set(wire::mad::attribute, layout_->attribute);
  head.set(sa::sm_key, 0);
  head.set(sa::attribute_offset, status == Status::ok && count_ > 0 ? layout_->size / 8 : 0);
  // A refusal is one packet that shows what was asked.
  if (status != Status::ok) return {head.bytes.begin(), head.bytes.end()};

  head.set(wire::rmpp::active, wants_table());
  std::copy_n(head.bytes.begin(), sa::data_offset, bytes_.begin());
  return std::move(bytes_);
}

}  // namespace ibtwin::manager
