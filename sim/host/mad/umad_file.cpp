#include "sim/host/mad/umad_file.hpp"

#include <algorithm>
#include <cstring>

#include "sim/host/findings.hpp"
#include "sim/host/mad/agent.hpp"

namespace ibtwin::host {
namespace {

constexpr std::errc invalid = std::errc::invalid_argument;

/// The fields that the two kinds of request name alike.
template <class Request>
Registration common_fields(const Request& request) {
  const auto mask = [&](unsigned half) { return std::bitset<128>(request.method_mask[half]); };
  return {.qp = QpNumber{request.qpn},
          .mgmt_class = wire::MgmtClass{request.mgmt_class},
          .class_version = request.mgmt_class_version,
          .rmpp_version = request.rmpp_version,
          .methods = mask(1) << 64U | mask(0)};
}

/// Runs an ioctl on a copy of its argument, and replies with the copy if that has changed.
template <class Argument, class Action>
std::errc with_argument(FileCall& call, Action act) {
  Argument argument{};
  if (call.argument.size() != sizeof argument) return std::errc::bad_address;
  std::memcpy(&argument, call.argument.data(), sizeof argument);
  const std::errc error = act(argument);
  const Bytes after = bytes_of(argument);
  if (!std::ranges::equal(after, call.argument)) call.reply.assign(after.begin(), after.end());
  return error;
}

}  // namespace

UmadFile::UmadFile(Kernel& kernel, const DevicePort& port, Reader* reader, Process opener)
    : device_port_(port),
      port_(kernel.mad_port(port)),
      reader_(reader),
      opener_(std::move(opener)) {}

UmadFile::~UmadFile() { audit(fabric::Time::zero()); }

SizeLimits UmadFile::limits() const {
  const auto with_header = [&](std::size_t size) {
    return static_cast<std::uint32_t>(header_size_ + size);
  };
  return {.min_read = with_header(0),
          .min_partial_read = with_header(wire::Mad::size),
          .min_write = with_header(wire::rmpp::header_end)};
}

std::optional<MessageBytes> UmadFile::peek() const {
  if (queue_.empty()) return std::nullopt;
  const Message& message = queue_.front();
  return MessageBytes{bytes_of(message.header).first(header_size_), message.bytes()};
}

std::errc UmadFile::ioctl(unsigned request, FileCall& call) {
  const auto add = [&](auto& wanted) { return register_agent(wanted); };
  switch (request) {
    case IB_USER_MAD_ENABLE_PKEY: return enable_pkey();
    case IB_USER_MAD_REGISTER_AGENT: return with_argument<ib_user_mad_reg_req>(call, add);
    case IB_USER_MAD_REGISTER_AGENT2: return with_argument<ib_user_mad_reg_req2>(call, add);
    case IB_USER_MAD_UNREGISTER_AGENT:
      return with_argument<std::uint32_t>(call, [&](auto id) { return unregister_agent(id); });
    default: return DeviceFile::ioctl(request, call);
  }
}

std::errc UmadFile::enable_pkey() {
  if (has_registered_) return invalid;
  header_size_ = sizeof(Header);
  return ok;
}

std::errc UmadFile::register_agent(ib_user_mad_reg_req& request) {
  if (request.qpn > 1) return invalid;
  if (free_id() == max_agents) return std::errc::not_enough_memory;
  Registration wanted = common_fields(request);
  for (const std::uint8_t byte : request.oui) wanted.oui = wanted.oui << 8U | byte;
  return add_agent(wanted, request.id);
}

std::errc UmadFile::register_agent(ib_user_mad_reg_req2& request) {
  if (request.qpn > 1) return invalid;
  if ((request.flags & ~std::uint32_t{IB_USER_MAD_REG_FLAGS_CAP}) != 0) {
    request.flags = IB_USER_MAD_REG_FLAGS_CAP;
    return invalid;
  }
  if (free_id() == max_agents) return std::errc::not_enough_memory;
  if (request.mgmt_class != 0 && request.oui > wire::Bits(wire::mad::oui).max()) return invalid;

  Registration wanted = common_fields(request);
  wanted.oui = request.oui;
  wanted.user_rmpp = (request.flags & IB_USER_MAD_USER_RMPP) != 0;
  const bool is_first = !has_registered_;
  const std::errc error = add_agent(wanted, request.id);
  if (error == ok && is_first) header_size_ = sizeof(Header);
  return error;
}

std::uint32_t UmadFile::free_id() const {
  return static_cast<std::uint32_t>(std::find(agents_.begin(), agents_.end(), nullptr) -
                                    agents_.begin());
}

std::errc UmadFile::add_agent(const Registration& wanted, std::uint32_t& id) {
  if (!device_port_.has(wanted.qp)) return std::errc::protocol_not_supported;
  if (const std::errc error = port_.admit(wanted); error != ok) return error;
  id = free_id();
  agents_[id] = std::make_unique<Agent>(*this, port_, id, wanted);
  has_registered_ = true;
  return ok;
}

std::errc UmadFile::unregister_agent(std::uint32_t id) {
  if (id >= max_agents || !agents_[id]) return invalid;
  agents_[id].reset();
  return ok;
}

std::errc UmadFile::write(Bytes bytes) {
  if (bytes.size() < limits().min_write) return invalid;
  Header header{};
  // Copies of a constant size are quicker, and a MAD's start follows the shorter header.
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header_size_ == short_header_size) {
    header.pkey_index = 0;
    std::ranges::fill(header.reserved, 0);
  }
  if (header.id >= max_agents) return invalid;
  if (!agents_[header.id]) return std::errc::io_error;
  return agents_[header.id]->send(header, bytes.subspan(header_size_));
}

bool UmadFile::collides_with(const fabric::Packet& packet) const {
  return std::ranges::any_of(
      agents_, [&](const auto& agent) { return agent && agent->collides_with(packet); });
}

std::size_t UmadFile::unread() const {
  return queue_.size() + (reader_ != nullptr ? reader_->unread() : 0);
}

bool UmadFile::receive(Message message) {
  // The reader takes few enough that it need not be asked while it keeps up.
  if (!queue_.empty() && unread() > max_unread) return false;
  message.header.length = static_cast<std::uint32_t>(header_size_ + message.length);
  report(std::move(message));
  return true;
}

void UmadFile::report(Message message) {
  if (arrived_++ == 0) first_arrival_ = port_.clock().now();
  queue_.push_back(std::move(message));
  if (reader_ != nullptr) reader_->on_message();
}

void UmadFile::note(const Finding& finding) const {
  Kernel& kernel = port_.kernel();
  kernel.findings().add(finding,
                        {.process = opener_.name,
                         .pid = opener_.pid,
                         .host = kernel.hosts().host_of(port_.port().node),
                         .port = port_.id()},
                        port_.clock().now());
}

void UmadFile::note_short_read(std::uint32_t sequence, std::size_t size, std::size_t room) {
  // One short read is how a program learns the size, and a buffer that grows will fit in the end.
  const auto last = std::exchange(last_short_read_, ShortRead{.sequence = sequence, .room = room});
  if (!last || last->sequence != sequence || last->room < room) return;
  note({.kind = Finding::Kind::short_buffer,
        .amount = size - std::min(size, header_size_),
        .room = room - std::min(room, header_size_)});
}

void UmadFile::audit(fabric::Time patience) {
  // A program that sends a MAD or two and leaves need not care what comes back.
  constexpr std::uint64_t too_many = 10;
  if (is_known_unread_ || arrived_ < too_many || unread() < arrived_) return;
  if (port_.clock().now() - first_arrival_ < patience) return;
  is_known_unread_ = true;
  // The built-in manager's files belong to no process, and it may stop with messages unread.
  if (opener_.pid != 0) note({.kind = Finding::Kind::unread_queue, .amount = arrived_});
}

}  // namespace ibtwin::host
