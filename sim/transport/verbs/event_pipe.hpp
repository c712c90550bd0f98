// A pipe from which a program reads asynchronous or completion events.
#pragma once

#include <memory>

#include "sim/host/verbs/client.hpp"
#include "sim/os/descriptor.hpp"

namespace ibtwin::transport {

/// The server keeps only a writing end, and so can tell when the program has closed its own.
class EventPipe final : public host::verbs::EventChannel {
 public:
  /// Null unless the descriptor is of a pipe.
  static std::unique_ptr<EventPipe> behind(int descriptor);
  EventPipe(os::Descriptor end, std::int32_t id) : end_(std::move(end)), id_(id) {}

  [[nodiscard]] std::int32_t id() const override { return id_; }
  bool push(host::Bytes event) override;
  std::uint32_t withdraw(std::uint64_t subject, std::size_t event_size) override;
  [[nodiscard]] bool is_closed() const override;

 private:
  os::Descriptor end_;
  std::int32_t id_;
};

}  // namespace ibtwin::transport
