// One request to the SA, and the records that answer it.
#pragma once

#include <optional>
#include <vector>

#include "sim/host/mad/umad.hpp"
#include "sim/manager/sa/partitions.hpp"
#include "sim/manager/sm/subnet.hpp"
#include "sim/wire/sa_records.hpp"

namespace ibtwin::manager {

namespace sa = wire::sa;
using sa::Record;
using wire::Status;

/// A larger answer is refused with the status "no resources".
inline constexpr std::size_t max_answer_bytes = std::size_t{64} << 20U;
/// How many services, and how many subscriptions, a subnet holds.
inline constexpr std::size_t max_registrations = 65'536;

/// From `first` up to but not including `end`.
struct Numbers {
  unsigned first = 0;
  unsigned end = 0;
};

/// The record that a request carries, and which of its fields count.
struct Pattern {
  Record wanted;
  /// All ones in the fields that the component mask names.
  Record care;

  [[nodiscard]] bool has(wire::Bits field) const { return care.get_bits(field) != 0; }
  [[nodiscard]] bool has(sa::GidField field) const { return has(field.prefix()); }
  template <class T>
  [[nodiscard]] std::optional<T> get(wire::Field<T> field) const {
    return has(field) ? std::optional(wanted.get(field)) : std::nullopt;
  }
  [[nodiscard]] std::optional<Gid> get(sa::GidField field) const {
    return has(field) ? std::optional(get_gid(wanted, field)) : std::nullopt;
  }
  /// For a field that is matched by another rule than equality: matches() then passes over it.
  template <class T>
  std::optional<T> take(wire::Field<T> field) {
    const std::optional<T> value = get(field);
    care.set_bits(field, 0);
    return value;
  }
  /// The numbers from `first` to `last` that the field may have.
  [[nodiscard]] Numbers narrow(wire::Field<unsigned> field, unsigned first, unsigned last) const;
  [[nodiscard]] bool matches(const Record& record) const;
};

class Query : public Pattern {
 public:
  Query(const Subnet& asked, const host::Message& request, fabric::PortId sender,
        const sa::Layout& layout);

  const Subnet& subnet;
  const fabric::Fabric& fabric;
  const host::Message& message;
  const wire::Method method;
  const fabric::PortId requester;
  /// It came with the SM_Key.
  const bool is_trusted;

  [[nodiscard]] bool is_lookup() const {
    return method == wire::Method::get || method == wire::Method::get_table;
  }
  /// A requester learns only of ports with which it shares a partition.
  [[nodiscard]] bool may_see(fabric::PortId end_port) const {
    return shared_key(fabric[requester], fabric[end_port]).has_value();
  }

  /// Visits the end port that has the record's LID, or all if none is given, while there is room.
  template <class Visit>
  void for_end_ports(Visit visit) {
    const std::optional<Lid> lid = take(sa::record_lid);
    const fabric::PortId named = subnet.lids.owner(lid.value_or(Lid::none));
    for (const fabric::PortId id : lid ? std::span(&named, 1) : std::span(subnet.found.end_ports)) {
      if (is_full()) return;
      if (id == fabric::PortId::none || !is_unicast(fabric[id].lid()) || !may_see(id)) continue;
      Record record;
      record.set(sa::record_lid, fabric[id].lid());
      visit(id, record);
    }
  }

  void add(const Record& record);
  void add_if_matching(const Record& record) {
    if (matches(record)) add(record);
  }
  [[nodiscard]] std::size_t count() const { return count_; }
  /// It has more records than it may return, so looking further is of no use.
  [[nodiscard]] bool is_full() const { return count_ > max_count_; }
  /// Makes it an answer of that other kind of record.
  void answer_with(const sa::Layout& layout);

  /// The whole response. A status of ok becomes an error if there are too many or too few records.
  std::vector<std::uint8_t> finish(Status status);

 private:
  [[nodiscard]] bool wants_table() const {
    return method == wire::Method::get_table || method == sa::get_multi;
  }

  const sa::Layout* layout_ = nullptr;
  std::size_t max_count_ = 0;
  std::size_t count_ = 0;
  /// Room for the headers, then the records.
  std::vector<std::uint8_t> bytes_;
};

}  // namespace ibtwin::manager
