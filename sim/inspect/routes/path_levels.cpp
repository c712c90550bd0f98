#include "sim/inspect/routes/path_levels.hpp"

#include <endian.h>
#include <fmt/format.h>

#include <cstring>
#include <tuple>

#include "sim/wire/sa_records.hpp"

namespace ibtwin::inspect {
namespace {

constexpr unsigned sa_patience_ms = 5000;
constexpr unsigned sa_retries = 2;

host::DevicePort port_with_gsi(const host::Kernel& kernel, fabric::PortId id) {
  for (const host::DevicePort& port :
       kernel.ports(kernel.hosts().host_of(kernel.fabric()[id].node))) {
    if (port.id == id && port.has(QpNumber::gsi)) return port;
  }
  throw Error("has no QP1");
}

std::uint16_t default_partition_index(const fabric::Port& port) {
  const auto keys = port.tables().p_keys.written();
  const auto found = std::ranges::find(keys, partition_of(PKey::full_default), partition_of);
  return found == keys.end() ? 0 : static_cast<std::uint16_t>(found - keys.begin());
}

void check_sa_call(std::errc error) {
  if (error != host::ok) throw Error("cannot be asked: " + std::make_error_code(error).message());
}

}  // namespace

PathLevels::PathLevels(host::Kernel& kernel, fabric::PortId sm_port,
                       std::function<void()> on_answer)
    : fabric_(kernel.fabric()),
      port_(sm_port),
      on_answer_(std::move(on_answer)),
      file_(kernel, port_with_gsi(kernel, sm_port), this) {
  std::ignore = file_.enable_pkey();
  check_sa_call(file_.add_agent({.mgmt_class = wire::MgmtClass::administration,
                                 .class_version = wire::sa::class_version,
                                 .rmpp_version = 1},
                                agent_));
}

void PathLevels::ask(const PathQuestion& question) {
  namespace path = wire::sa::path_record;
  constexpr std::uint64_t by_destination_lid = 1U << 4U;
  constexpr std::uint64_t by_source_lid = 1U << 5U;
  constexpr std::uint64_t by_p_key = 1U << 13U;
  wire::Mad mad = wire::make_request(wire::MgmtClass::administration, wire::Method::get_table,
                                     path::layout.attribute);
  mad.set(wire::mad::class_version, wire::sa::class_version);
  mad.set(wire::mad::tid, ++last_tid_);
  mad.set(wire::sa::component_mask, by_destination_lid |
                                        (question.source == Lid::none ? 0 : by_source_lid) |
                                        (question.p_key ? by_p_key : 0));
  mad.set(wire::sa::within(wire::sa::data_offset, path::destination_lid), question.destination);
  mad.set(wire::sa::within(wire::sa::data_offset, path::source_lid), question.source);
  mad.set(wire::sa::within(wire::sa::data_offset, path::p_key), question.p_key.value_or(PKey{}));

  host::Header header{};
  header.id = agent_;
  header.timeout_ms = sa_patience_ms;
  header.retries = sa_retries;
  header.qpn = htobe32(raw(QpNumber::gsi));
  header.qkey = htobe32(gsi_q_key);
  header.lid = htobe16(raw(fabric_[port_].lid()));
  header.pkey_index = default_partition_index(fabric_[port_]);
  std::array<std::uint8_t, sizeof header + wire::Mad::size> bytes{};
  std::memcpy(bytes.data(), &header, sizeof header);
  std::ranges::copy(mad.bytes, bytes.begin() + sizeof header);
  check_sa_call(file_.write(bytes));
}

void PathLevels::take_answer(LevelsBySource& levels) {
  const std::vector<PathAnswer> paths = take_paths();
  levels.assign(raw(Lid::permissive) + 1, 0);
  for (const PathAnswer& path : paths) levels[raw(path.source)] |= 1U << path.sl;
}

std::vector<PathAnswer> PathLevels::take_paths() {
  namespace sa = wire::sa;
  namespace path = sa::path_record;
  const host::Message message = *file_.front();
  file_.pop();
  if (message.header.status != 0) {
    throw Error(fmt::format("has not answered in {} s", sa_patience_ms * (sa_retries + 1) / 1000));
  }
  const wire::Status status = message.mad.get(wire::mad::status);
  // These are how SAs say that they know no such LID.
  if (status == sa::no_records || status == sa::request_invalid || status == sa::invalid_gid)
    return {};
  if (status != wire::Status::ok)
    throw Error(fmt::format("refuses PathRecord queries with status {:#06x}", raw(status)));

  std::vector<PathAnswer> paths;
  const host::Bytes bytes = message.bytes();
  wire::Block<sa::path_record::layout.size> record;
  const std::size_t stride = std::size_t{message.mad.get(sa::attribute_offset)} * 8;
  for (std::size_t at = sa::data_offset;
       stride >= record.bytes.size() && at + stride <= bytes.size(); at += stride) {
    std::copy_n(&bytes[at], record.bytes.size(), record.bytes.begin());
    paths.push_back({record.get(path::source_lid), record.get(path::p_key), record.get(path::sl),
                     record.get(path::mtu.value()), record.get(path::rate.value())});
  }
  return paths;
}

}  // namespace ibtwin::inspect
