// An active fabric whose SM, on host a, is the test.
#pragma once

#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include "sim/wire/notice.hpp"
#include "sim/wire/performance.hpp"
#include "sim/wire/port_info.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {

/// Fields are read and written through libibmad where it knows them.
class Managed : public testing::Test, public Bench {
 protected:
  static constexpr Lid host_b{2};
  static constexpr Lid switch_s{3};

  struct Reply {
    wire::Status status;
    wire::PmaData data;

    unsigned operator[](MAD_FIELDS field) { return mad_get_field(data.bytes.data(), 0, field); }
    std::uint64_t wide(MAD_FIELDS field) { return mad_get_field64(data.bytes.data(), 0, field); }
  };

  using Values = std::initializer_list<std::pair<MAD_FIELDS, unsigned>>;

  explicit Managed(std::string_view net_file = two_hosts) : Bench(net_file) { activate(); }

  static wire::PmaData with(Values values, wire::PmaData data = {}) {
    for (const auto& [field, value] : values) mad_set_field(data.bytes.data(), 0, field, value);
    return data;
  }

  /// For the classes whose data start at byte 64 and whose key at byte 24. Empty if it timed out.
  std::optional<Reply> ask(wire::MgmtClass kind, wire::Method method, Lid lid,
                           wire::Attribute attribute, std::uint32_t modifier = 0,
                           const wire::PmaData& data = {}) {
    wire::Mad request = wire::make_request(kind, method, attribute);
    if (kind == wire::MgmtClass::congestion) request.set(wire::mad::class_version, 2);
    request.set(wire::mad::modifier, modifier);
    request.set(wire::smp::m_key, key);
    request.put(wire::smp::data_offset, data);
    const auto response = Program(*this, "a", kind).ask(request, {.lid = lid});
    if (!response) return std::nullopt;
    return Reply{response->get(wire::mad::status),
                 response->part<wire::PmaData>(wire::smp::data_offset)};
  }

  Reply get(Lid lid, wire::Attribute attribute, std::uint32_t modifier = 0) {
    return ask(wire::MgmtClass::subnet, wire::Method::get, lid, attribute, modifier).value();
  }

  Reply set(Lid lid, wire::Attribute attribute, std::uint32_t modifier, const wire::PmaData& data) {
    return ask(wire::MgmtClass::subnet, wire::Method::set, lid, attribute, modifier, data).value();
  }

  /// Reads PortInfo, changes some fields and writes it back, as tools do.
  Reply change_port(Lid lid, unsigned number, Values values) {
    const wire::PmaData unchanged = with({{IB_PORT_STATE_F, 0}, {IB_PORT_PHYS_STATE_F, 0}},
                                         get(lid, wire::smp::port_info, number).data);
    return set(lid, wire::smp::port_info, number, with(values, unchanged));
  }

  /// Those that have arrived since the last call.
  std::vector<wire::Mad> traps() {
    advance();
    std::vector<wire::Mad> arrived;
    while (const auto message = listener.receive()) arrived.push_back(message->mad);
    return arrived;
  }

  wire::SmpData only_notice() {
    const std::vector<wire::Mad> arrived = traps();
    EXPECT_EQ(arrived.size(), 1);
    return arrived.at(0).part<wire::SmpData>(wire::smp::data_offset);
  }

  std::uint64_t key = 0;
  Program listener{*this, "a", wire::MgmtClass::subnet, wire::Method::trap};
};

}  // namespace ibtwin::test
