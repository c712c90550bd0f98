// An InfiniBand port, as the connection manager uses it.
#pragma once

#include <rdma/ib_user_verbs.h>

#include "sim/host/addresses.hpp"
#include "sim/host/cm/groups.hpp"

namespace ibtwin::host::cm {

/// A PathRecord, whose source is this end.
using Path = wire::sa::Record;

class Port {
 public:
  Port(Kernel& kernel, const Interface& interface);

  [[nodiscard]] const Interface& interface() const { return interface_; }
  [[nodiscard]] fabric::PortId id() const { return interface_.port.id; }
  [[nodiscard]] const fabric::Port& live() const { return kernel_.fabric()[id()]; }
  [[nodiscard]] bool is_active() const { return live().state() == wire::PortState::active; }
  [[nodiscard]] bool is_present() const;
  [[nodiscard]] Gid gid() const { return live().gid(0); }
  [[nodiscard]] Guid node_guid() const;
  /// The interface's, which IPoIB takes from the start of the table.
  [[nodiscard]] PKey p_key() const;
  SaClient& sa() { return sa_; }
  Groups& groups() { return groups_; }

  /// Empty if the port lacks the path's source GID or its partition.
  [[nodiscard]] std::optional<fabric::Envelope> envelope_along(const Path& path) const;
  [[nodiscard]] ib_uverbs_ah_attr address_along(const Path& path) const;
  [[nodiscard]] ib_uverbs_ah_attr address_of_group(const wire::sa::Record& membership) const;
  void send(const fabric::Envelope& envelope, const wire::Mad& message);

  /// It changes nothing in the fabric yet.
  void note_change(bool must_reregister);

 private:
  Kernel& kernel_;
  Interface interface_;
  SaClient sa_;
  Groups groups_;
  /// None while the port is not active.
  Lid registered_lid_;
  fabric::CallbackTimer reset_groups_;
};

}  // namespace ibtwin::host::cm
