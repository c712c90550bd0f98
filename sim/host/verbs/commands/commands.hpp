// The commands of a uverbs file, and the objects that they make.
#pragma once

#include <map>

#include "sim/host/verbs/commands/call.hpp"
#include "sim/host/verbs/qp/queue_pair.hpp"

namespace ibtwin::host::verbs {

/// Each uses only those above it, and so is destroyed before them.
struct Resources {
  Resources(Adapter& adapter, Client& of_client, Process owner)
      : client(of_client), context(adapter, of_client, std::move(owner)) {}

  Client& client;
  Handles<ProtectionDomain> domains;
  Context context;
  Handles<KeyedMemory> regions;
  Handles<KeyedMemory> windows;
  std::map<std::int32_t, CompletionChannel> channels;
  Handles<CompletionQueue> cqs;
  Handles<SharedReceiveQueue> srqs;
  Handles<QueuePair> qps;
};

struct Command {
  std::uint32_t number = 0;
  /// The function of libibverbs that sends it.
  std::string_view verb;
  /// The least room for its response.
  std::size_t response_size = 0;
  /// Throws Refusal.
  void (*run)(Resources& resources, Call& call) = nullptr;
};

inline constexpr std::uint32_t extended = IB_USER_VERBS_CMD_FLAG_EXTENDED;

std::span<const Command> device_commands();
std::span<const Command> memory_commands();
std::span<const Command> queue_commands();
std::span<const Command> qp_commands();
std::span<const Command> multicast_commands();

/// `what` is such as "the QP".
template <class Object>
Object& existing(const Handles<Object>& objects, std::uint32_t handle, std::string_view what) {
  Object* object = objects.find(handle);
  if (object == nullptr) {
    refuse(std::errc::invalid_argument, "{} has been destroyed, or is of another context", what);
  }
  return *object;
}

}  // namespace ibtwin::host::verbs
