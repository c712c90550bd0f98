#include "sim/host/verbs/commands/call.hpp"

#include "sim/host/verbs/finding.hpp"

namespace ibtwin::host::verbs {

Call::Call(FileCall& call) : call_(call), body_(call.argument) {
  if (body_.size() < sizeof(ib_uverbs_cmd_hdr)) throw Refusal{std::errc::invalid_argument};
  const auto header = request<ib_uverbs_cmd_hdr>();
  command_ = header.command;
  if ((command_ & ~(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_CMD_COMMAND_MASK)) != 0) {
    throw Refusal{std::errc::invalid_argument};
  }
  body_ = body_.subspan(sizeof header);

  if (!is_extended()) {
    if (header.in_words * std::size_t{4} != call.argument.size()) {
      throw Refusal{std::errc::invalid_argument};
    }
    core_room_ = header.out_words * std::size_t{4};
    if (body_.size() >= sizeof response_address_) response_address_ = request<std::uint64_t>();
    return;
  }
  if (body_.size() < sizeof(ib_uverbs_ex_cmd_hdr)) throw Refusal{std::errc::invalid_argument};
  const auto extension = request<ib_uverbs_ex_cmd_hdr>();
  body_ = body_.subspan(sizeof extension);
  if ((header.in_words + extension.provider_in_words) * std::size_t{8} != body_.size() ||
      extension.cmd_hdr_reserved != 0) {
    throw Refusal{std::errc::invalid_argument};
  }
  response_address_ = extension.response;
  core_room_ = header.out_words * std::size_t{8};
  provider_room_ = extension.provider_out_words * std::size_t{8};
}

const std::uint8_t* Call::body(std::size_t offset, std::size_t size) const {
  if (offset + size > body_.size()) throw Refusal{std::errc::no_space_on_device};
  return &body_[offset];
}

void Call::need_room(std::size_t size) const {
  // No response is anywhere near this long, and the reply has to span the room.
  constexpr std::size_t most = 768;
  if (core_room_ + provider_room_ < size) throw Refusal{std::errc::no_space_on_device};
  if (core_room_ + provider_room_ > most) throw Refusal{std::errc::invalid_argument};
}

void Call::respond_with(Bytes core, std::initializer_list<Bytes> provider) {
  std::vector<std::uint8_t> response(core.begin(), core.end());
  if (is_extended()) response.resize(core_room_);
  for (const Bytes part : provider) response.insert(response.end(), part.begin(), part.end());
  response.resize(std::min(response.size(), core_room_ + provider_room_));
  respond_at(response_address_, response);
}

void Call::respond_at(std::uint64_t address, Bytes response) {
  call_.reply.resize(sizeof address + response.size());
  std::ranges::copy(response, std::ranges::copy(bytes_of(address), call_.reply.begin()).out);
}

}  // namespace ibtwin::host::verbs
