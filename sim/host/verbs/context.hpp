// What the objects of one open uverbs file have in common: Linux's struct ib_ucontext.
#pragma once

#include <memory>
#include <string>

#include "sim/host/verbs/abi.hpp"
#include "sim/host/verbs/adapter.hpp"
#include "sim/host/verbs/address.hpp"
#include "sim/host/verbs/client.hpp"

namespace ibtwin::host::verbs {

class Context {
 public:
  /// Findings name the owner, which is the process that opened the file.
  Context(Adapter& adapter, SharedMemory& shared_memory, Process owner);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { adapter_.remove(*this); }

  [[nodiscard]] Adapter& adapter() const { return adapter_; }
  [[nodiscard]] SharedMemory& shared_memory() const { return shared_memory_; }
  [[nodiscard]] const Process& owner() const { return owner_; }

  void report(Finding::Kind kind, Reason reason, std::optional<Drop> drop = {});
  /// False if the program will never read the event.
  bool push(EventChannel& channel, Bytes event);
  bool raise(Event event, std::uint64_t subject);

  /// Null until GET_CONTEXT, and after the device has gone.
  std::unique_ptr<EventChannel> async_channel;
  /// Work requests name these by their handle plus one.
  Handles<AddressHandle> address_handles;

 private:
  Adapter& adapter_;
  SharedMemory& shared_memory_;
  Process owner_;
};

/// The asynchronous events about one object.
class AsyncEvents {
 public:
  AsyncEvents(Context& context, std::uint64_t user_handle)
      : context_(context), subject_(user_handle) {}

  [[nodiscard]] std::uint64_t subject() const { return subject_; }
  void raise(Event event) { sent_ += context_.raise(event, subject_) ? 1 : 0; }
  /// Takes back the unread ones, and counts the others. libibverbs destroys an object only when
  /// that many have been acknowledged.
  std::uint32_t settle();

 private:
  Context& context_;
  std::uint64_t subject_;
  std::uint32_t sent_ = 0;
};

}  // namespace ibtwin::host::verbs
