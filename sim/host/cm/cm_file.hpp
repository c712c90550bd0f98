// One open of /dev/infiniband/rdma_cm, which librdmacm calls an event channel.
#pragma once

#include <deque>

#include "sim/host/cm/host.hpp"
#include "sim/host/device_file.hpp"

namespace ibtwin::host::cm {

/// Every command is a write. Its reply has the address that the program gave for the response, as 8
/// bytes, and then what is to be copied there. The value of an option follows its command.
/// GET_EVENT gives EAGAIN where Linux would wait.
class CmFile final : public DeviceFile {
 public:
  struct Event {
    /// The id that must outlive the program's use of the event: for a request, the listener.
    Id* owner = nullptr;
    /// The new id that a request has made.
    Id* request = nullptr;
    std::optional<std::uint32_t> membership;
    rdma_ucm_event_resp response{};
  };

  CmFile(Kernel& kernel, HostId host, Reader* reader = nullptr, Process opener = {});
  ~CmFile() override;

  [[nodiscard]] const topology::Device* device() const override { return nullptr; }
  [[nodiscard]] SizeLimits limits() const override {
    return {.min_write = sizeof(rdma_ucm_cmd_hdr)};
  }
  std::errc write(FileCall& call) override;
  [[nodiscard]] std::size_t queued() const override { return events_.size(); }

  [[nodiscard]] const Process& opener() const { return opener_; }
  void push(const Event& event);
  [[nodiscard]] std::size_t unread_requests(const Id& listener) const;

 private:
  class Command;

  std::errc run(Command& command);
  /// Throws verbs::Refusal unless the id is this file's and still has its device.
  [[nodiscard]] Id& usable_id(std::uint32_t handle) const;
  [[nodiscard]] Id& own_id(std::uint32_t handle) const;
  void show_events() const;
  /// With its unread events, and the ids that those would have given the program.
  void destroy(Id& id);

  std::errc create_id(Command& command);
  std::errc destroy_id(Command& command);
  std::errc migrate_id(Command& command);
  std::errc get_event(Command& command);
  std::errc bind(Command& command);
  std::errc resolve_address(Command& command);
  std::errc query(Command& command);
  std::errc accept(Command& command);
  std::errc reject(Command& command);
  std::errc describe_qp(Command& command);
  std::errc set_option(Command& command);
  std::errc join(Command& command);
  std::errc leave(Command& command);

  Host& host_;
  Reader* reader_;
  Process opener_;
  std::deque<Event> events_;
};

}  // namespace ibtwin::host::cm
