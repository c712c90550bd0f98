#include "sim/host/verbs/uverbs_file.hpp"

#include <cstring>

#include "sim/host/kernel.hpp"
#include "sim/host/verbs/commands/commands.hpp"
#include "sim/host/verbs/stack.hpp"
#include "sim/wire/errno_names.hpp"

namespace ibtwin::host::verbs {
namespace {

auto command_tables() {
  return std::array{device_commands(), memory_commands(), queue_commands(), qp_commands(),
                    multicast_commands()};
}

const Command* find_command(std::uint32_t number) {
  for (const std::span<const Command> table : command_tables()) {
    const auto found = std::ranges::find(table, number, &Command::number);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string_view> verb_names() {
  std::vector<std::string_view> names;
  for (const std::span<const Command> table : command_tables()) {
    for (const Command& command : table) {
      if (names.empty() || names.back() != command.verb) names.push_back(command.verb);
    }
  }
  return names;
}

UverbsFile::UverbsFile(Kernel& kernel, const topology::Device& device, Client& client,
                       Process opener)
    : kernel_(kernel),
      resources_(
          std::make_unique<Resources>(kernel.verbs().adapter(device), client, std::move(opener))) {}

UverbsFile::~UverbsFile() = default;

const topology::Device* UverbsFile::device() const {
  return &resources_->context.adapter().device();
}

SizeLimits UverbsFile::limits() const { return {.min_write = sizeof(ib_uverbs_cmd_hdr)}; }

std::errc UverbsFile::write(FileCall& call) {
  const Command* command = nullptr;
  try {
    Call decoded(call);
    command = find_command(decoded.command());
    if (command == nullptr) return std::errc::operation_not_supported;
    run(*command, decoded);
    return ok;
  } catch (const Refusal& refusal) {
    if (command == nullptr || !refusal.reason) return refusal.error;
    resources_->context.report(
        Finding::Kind::refused,
        {refusal.reason->pattern,
         fmt::format("{} gave {}: {}.", command->verb,
                     wire::errno_name(static_cast<int>(refusal.error)), refusal.reason->text)});
    return refusal.error;
  }
}

void UverbsFile::run(const Command& command, Call& call) {
  const Context& context = resources_->context;
  if (!context.async_channel && command.number != IB_USER_VERBS_CMD_GET_CONTEXT) {
    throw Refusal{std::errc::invalid_argument};
  }
  call.need_room(command.response_size);
  try {
    const int error =
        kernel_.call_faults().error_for(context.adapter().host(), host::Call::verb, command.verb);
    if (error != 0) throw Refusal{std::errc{error}};
    command.run(*resources_, call);
  } catch (const Refusal&) {
    if (command.number == IB_USER_VERBS_CMD_POST_SEND) take_back_sends(call);
    throw;
  }
}

// They are in the queue already, and a program that is told of a failure does not expect them to
// be sent later.
void UverbsFile::take_back_sends(const Call& call) {
  if (QueuePair* qp = resources_->qps.find(call.request<ib_uverbs_post_send>().qp_handle)) {
    qp->requester().queue().reject_new_entries();
  }
}

void UverbsFile::on_removal() {
  resources_->context.raise(Event::device_fatal, 0);
  resources_->qps.for_each([](QueuePair& qp) { qp.fail(); });
}

void UverbsFile::ring_doorbell(std::uint32_t qp_handle) {
  QueuePair* qp = resources_->qps.find(qp_handle);
  if (qp != nullptr && qp->takes_sends()) qp->requester().ring_doorbell();
}

}  // namespace ibtwin::host::verbs
