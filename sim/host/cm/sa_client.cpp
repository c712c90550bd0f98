#include "sim/host/cm/sa_client.hpp"

#include <tuple>

#include <endian.h>

#include "sim/host/cm/stack.hpp"

namespace ibtwin::host::cm {

std::optional<std::uint16_t> find_p_key(const fabric::Port& port, PKey key) {
  std::optional<std::uint16_t> found;
  const std::span<const PKey> table = port.tables().p_keys.written();
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (partition_of(key) == 0 || partition_of(table[index]) != partition_of(key)) continue;
    found = static_cast<std::uint16_t>(index);
    if (is_full_member(table[index])) break;
  }
  return found;
}

void SaRequest::select(std::initializer_list<unsigned> bits) {
  unsigned start = 0;
  for (std::size_t index = 0; index < layout.components.size(); ++index) {
    if (std::ranges::find(bits, start) != bits.end()) component_mask |= std::uint64_t{1} << index;
    start += layout.components[index];
  }
}

SaClient::SaClient(Kernel& kernel, const DevicePort& port)
    : kernel_(kernel),
      port_(port.id),
      timer_(kernel.fabric().clock(), [this] { take_answers(); }),
      file_(kernel, port, this) {
  std::ignore = file_.enable_pkey();
  std::ignore = file_.add_agent({.is_built_in = true}, agent_);
}

SaClient::Pending SaClient::ask(const SaRequest& request, Handler handler) {
  constexpr std::uint32_t most_retries = 10;
  const fabric::Port& port = kernel_.fabric()[port_];
  const Lid sm_lid = port.info.get(wire::port_info::sm_lid);
  if (!is_unicast(sm_lid)) return nullptr;

  const std::uint32_t number = kernel_.cm().unique_number();
  struct {
    Header header;
    wire::Mad mad;
  } query{.header = {.id = agent_,
                     .timeout_ms = std::max(request.timeout_ms / most_retries, 1U),
                     .retries = std::min(request.timeout_ms, most_retries),
                     .qpn = htobe32(raw(QpNumber::gsi)),
                     .lid = htobe16(raw(sm_lid)),
                     .sl = static_cast<std::uint8_t>(port.info.get(wire::port_info::sm_sl)),
                     .pkey_index = find_p_key(port, PKey::full_default).value_or(0)},
          .mad = make_request(wire::MgmtClass::administration, request.method,
                              request.layout.attribute)};
  query.mad.set(wire::mad::class_version, wire::sa::class_version);
  query.mad.set(wire::mad::tid, number);
  query.mad.set(wire::sa::component_mask, request.component_mask);
  query.mad.put(wire::sa::data_offset, request.record);
  if (file_.write(bytes_of(query)) != ok) return nullptr;
  auto pending = std::make_shared<Handler>(std::move(handler));
  waiting_[number] = pending;
  return pending;
}

void SaClient::take_answers() {
  while (const Message* message = file_.front()) {
    SaAnswer answer{.status = message->mad.get(wire::mad::status),
                    .record = message->mad.part<wire::sa::Record>(wire::sa::data_offset),
                    .tid = message->mad.get(wire::mad::tid)};
    if (answer.status != wire::Status::ok) answer.error = std::errc::invalid_argument;
    if (message->header.status != 0) answer.error = std::errc::timed_out;
    file_.pop();
    const auto entry = waiting_.extract(static_cast<std::uint32_t>(answer.tid));
    if (const Pending handler = entry ? entry.mapped().lock() : nullptr) (*handler)(answer);
  }
}

}  // namespace ibtwin::host::cm
