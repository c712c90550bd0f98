// One host's connection manager: its ports, its ids with their port spaces, and who gets a message.
#pragma once

#include <list>
#include <map>

#include "sim/host/cm/id.hpp"
#include "sim/host/verbs/objects.hpp"

namespace ibtwin::host::cm {

class Host {
 public:
  /// librdmacm can look up no higher handle.
  static constexpr std::uint32_t max_ids = 65'536;

  Host(Stack& stack, Kernel& kernel, HostId id);

  [[nodiscard]] Stack& stack() const { return stack_; }
  [[nodiscard]] Kernel& kernel() const { return kernel_; }
  [[nodiscard]] HostId id() const { return id_; }
  ConnectionTable& connections() { return connections_; }

  /// The InfiniBand ports of the adapters that are present.
  std::vector<Port*> ports();
  /// Null if it has not been used yet.
  [[nodiscard]] Port* find_port(fabric::PortId port);
  /// A program has opened the device file.
  void join_broadcast_groups();
  /// Takes their devices from the ids whose adapter has gone.
  void review_devices();

  /// Null if there are too many.
  Id* add_id(CmFile& file, PortSpace space, QpType qp_type);
  [[nodiscard]] Id* find_id(std::uint32_t handle) const { return ids_.find(handle); }
  void remove_id(const Id& gone) { ids_.erase(gone.handle()); }
  [[nodiscard]] std::vector<Id*> ids() const;
  [[nodiscard]] std::vector<Id*> ids_of(const CmFile& file) const;

  // The ports of all port spaces, by their service ids.
  [[nodiscard]] std::vector<Id*> holders_of(std::uint64_t service_id) const;
  /// One of the port space that the service id is in.
  std::optional<std::uint16_t> free_port(std::uint64_t service_id);
  void claim_port(std::uint64_t service_id, Id& holder) { holders_.emplace(service_id, &holder); }
  void release_port(std::uint64_t service_id, const Id& holder);
  void note_listener();

  /// Whether the message is for one of its listeners or connections.
  [[nodiscard]] bool expects(const fabric::Packet& packet) const;
  void receive(const fabric::Arrival& arrival);

 private:
  /// A request that nobody listened for when it came.
  struct EarlyRequest {
    fabric::Arrival arrival;
    fabric::Time deadline{};
  };

  [[nodiscard]] bool has_listener(const wire::Mad& request) const;
  void receive_request(const fabric::Arrival& arrival);
  void review_early_requests();
  void turn_down(const fabric::Arrival& request, msg::rej::Reason reason);
  void reply(const fabric::Arrival& cause, const wire::Mad& message);

  Stack& stack_;
  Kernel& kernel_;
  HostId id_;
  bool is_in_use_ = false;
  std::map<fabric::PortId, Port> ports_;
  ConnectionTable connections_;
  std::multimap<std::uint64_t, Id*> holders_;
  std::list<EarlyRequest> early_requests_;
  fabric::CallbackTimer early_timer_;
  /// Last, since they use all the rest.
  verbs::Handles<Id> ids_;
};

}  // namespace ibtwin::host::cm
