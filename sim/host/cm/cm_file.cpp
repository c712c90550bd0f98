#include "sim/host/cm/cm_file.hpp"

#include <endian.h>

#include <cstring>
#include <tuple>

#include "sim/host/cm/stack.hpp"
#include "sim/host/verbs/abi.hpp"

namespace ibtwin::host::cm {

using verbs::Refusal;

/// Its methods throw Refusal for sizes that do not fit.
class CmFile::Command {
 public:
  explicit Command(FileCall& call) : call_(call) {
    if (call.argument.size() < sizeof header_) throw Refusal{std::errc::invalid_argument};
    std::memcpy(&header_, call.argument.data(), sizeof header_);
    body_ = call.argument.subspan(sizeof header_);
    if (header_.in > body_.size()) throw Refusal{std::errc::invalid_argument};
  }

  [[nodiscard]] std::uint32_t number() const { return header_.cmd; }
  [[nodiscard]] std::size_t room() const { return header_.out; }
  [[nodiscard]] Bytes body() const { return body_; }

  /// Older libraries send less of a structure that has grown since.
  template <class Request>
  [[nodiscard]] Request request(std::size_t least = sizeof(Request)) const {
    if (header_.in < least) throw Refusal{std::errc::invalid_argument};
    Request result{};
    std::memcpy(&result, body_.data(), std::min<std::size_t>(header_.in, sizeof result));
    return result;
  }

  /// Must come before the command changes anything.
  void need_room(std::size_t size) const {
    if (room() < size) throw Refusal{std::errc::no_space_on_device};
  }

  std::errc respond(std::uint64_t address, Bytes response) {
    for (const Bytes part : {bytes_of(address), response.first(std::min(response.size(), room()))})
      call_.reply.insert(call_.reply.end(), part.begin(), part.end());
    return ok;
  }

 private:
  FileCall& call_;
  rdma_ucm_cmd_hdr header_{};
  Bytes body_;
};

namespace {

SocketAddress checked_socket_address(const __kernel_sockaddr_storage& given, std::size_t size) {
  const auto address = SocketAddress::read(given, size);
  if (!address) throw Refusal{std::errc::invalid_argument};
  return *address;
}

/// With `as_gids`, both ends as AF_IB addresses whatever their family.
rdma_ucm_query_addr_resp addresses_of(const Kernel& kernel, const Id& id, bool as_gids) {
  const auto shown = [&](const SocketAddress& address, const Gid& gid) {
    if (!as_gids || address.family == AF_IB) return address;
    return SocketAddress::of(gid, id.p_key(), id.service_id(address));
  };
  rdma_ucm_query_addr_resp response{};
  response.src_size = shown(id.source(), id.source_gid()).write(response.src_addr);
  response.dst_size = shown(id.destination(), id.destination_gid()).write(response.dst_addr);
  if (id.port() == nullptr) return response;

  const Interface& interface = id.port()->interface();
  response.node_guid = htobe64(raw(id.port()->node_guid()));
  response.port_num = raw(interface.port.number);
  response.pkey = htobe16(raw(id.p_key()));
  // As in netlink, a device's index is its place among those of its host.
  for (const topology::Device& device : kernel.hosts()[interface.host].devices) {
    if (&device == interface.port.device) break;
    ++response.ibdev_index;
  }
  return response;
}

/// Linux's struct rdma_ucm_query_path_resp, with room for the one path that there can be.
struct PathResponse {
  std::uint32_t count = 0;
  std::uint32_t reserved = 0;
  ib_path_rec_data path{};
};

}  // namespace

CmFile::CmFile(Kernel& kernel, HostId host, Reader* reader, Process opener)
    : host_(kernel.cm().host(host)), reader_(reader), opener_(std::move(opener)) {
  host_.join_broadcast_groups();
}

CmFile::~CmFile() {
  for (const Id* id : host_.ids_of(*this)) host_.remove_id(*id);
}

void CmFile::show_events() const {
  if (reader_ != nullptr) reader_->on_message();
}

void CmFile::push(const Event& event) {
  events_.push_back(event);
  show_events();
}

std::size_t CmFile::unread_requests(const Id& listener) const {
  return std::ranges::count_if(events_, [&](const Event& event) {
    return event.owner == &listener && event.request != nullptr;
  });
}

Id& CmFile::own_id(std::uint32_t handle) const {
  Id* id = host_.find_id(handle);
  if (id == nullptr) throw Refusal{std::errc::no_such_file_or_directory};
  if (id->file != this) throw Refusal{std::errc::invalid_argument};
  return *id;
}

Id& CmFile::usable_id(std::uint32_t handle) const {
  Id& id = own_id(handle);
  if (id.has_lost_device()) throw Refusal{std::errc::no_such_device_or_address};
  return id;
}

std::errc CmFile::write(FileCall& call) {
  try {
    Command command(call);
    return run(command);
  } catch (const Refusal& refusal) {
    return refusal.error;
  }
}

std::errc CmFile::run(Command& command) {
  switch (command.number()) {
    case RDMA_USER_CM_CMD_CREATE_ID: return create_id(command);
    case RDMA_USER_CM_CMD_DESTROY_ID: return destroy_id(command);
    case RDMA_USER_CM_CMD_MIGRATE_ID: return migrate_id(command);
    case RDMA_USER_CM_CMD_GET_EVENT: return get_event(command);
    case RDMA_USER_CM_CMD_BIND: return bind(command);
    case RDMA_USER_CM_CMD_RESOLVE_ADDR: return resolve_address(command);
    case RDMA_USER_CM_CMD_QUERY: return query(command);
    case RDMA_USER_CM_CMD_ACCEPT: return accept(command);
    case RDMA_USER_CM_CMD_REJECT: return reject(command);
    case RDMA_USER_CM_CMD_INIT_QP_ATTR: return describe_qp(command);
    case RDMA_USER_CM_CMD_SET_OPTION: return set_option(command);
    case RDMA_USER_CM_CMD_JOIN_MCAST: return join(command);
    case RDMA_USER_CM_CMD_LEAVE_MCAST: return leave(command);
    case RDMA_USER_CM_CMD_RESOLVE_ROUTE: {
      const auto request = command.request<rdma_ucm_resolve_route>();
      return usable_id(request.id).resolve_route(request.timeout_ms);
    }
    case RDMA_USER_CM_CMD_LISTEN: {
      const auto request = command.request<rdma_ucm_listen>();
      return usable_id(request.id).listen(request.backlog);
    }
    case RDMA_USER_CM_CMD_CONNECT: {
      const auto request = command.request<rdma_ucm_connect>(offsetof(rdma_ucm_connect, ece));
      return usable_id(request.id).connect(request.conn_param, request.ece);
    }
    case RDMA_USER_CM_CMD_DISCONNECT:
      return usable_id(command.request<rdma_ucm_disconnect>().id).disconnect();
    case RDMA_USER_CM_CMD_NOTIFY: {
      const auto request = command.request<rdma_ucm_notify>();
      return usable_id(request.id).notify(request.event);
    }
    // librdmacm sends the older commands, which know only IP, to no kernel that has AF_IB.
    default:
      return command.number() <= RDMA_USER_CM_CMD_JOIN_MCAST ? std::errc::function_not_supported
                                                             : std::errc::invalid_argument;
  }
}

// Ids and their events

std::errc CmFile::create_id(Command& command) {
  command.need_room(sizeof(rdma_ucm_create_id_resp));
  const auto request = command.request<rdma_ucm_create_id>();
  const PortSpace space{request.ps};
  QpType qp_type{request.qp_type};
  switch (space) {
    case PortSpace::tcp: qp_type = QpType::rc; break;
    case PortSpace::udp:
    case PortSpace::ipoib: qp_type = QpType::ud; break;
    case PortSpace::ib: break;
    default: return std::errc::invalid_argument;
  }
  if (qp_type < QpType::rc || qp_type > QpType::ud) return std::errc::operation_not_supported;
  Id* id = host_.add_id(*this, space, qp_type);
  if (id == nullptr) return std::errc::not_enough_memory;
  id->user_handle = request.uid;
  return command.respond(request.response, bytes_of(id->handle()));
}

void CmFile::destroy(Id& id) {
  std::erase_if(events_, [&](const Event& event) {
    if (event.owner == &id && event.request != nullptr) host_.remove_id(*event.request);
    return event.owner == &id || event.request == &id;
  });
  host_.remove_id(id);
  show_events();
}

std::errc CmFile::destroy_id(Command& command) {
  command.need_room(sizeof(rdma_ucm_destroy_id_resp));
  const auto request = command.request<rdma_ucm_destroy_id>();
  Id& id = own_id(request.id);
  // librdmacm waits until the program has acknowledged that many.
  std::ignore = command.respond(request.response, bytes_of(id.events_read));
  destroy(id);
  return ok;
}

/// The shim has checked the descriptor that the command names.
std::errc CmFile::migrate_id(Command& command) {
  const auto request = command.request<rdma_ucm_migrate_id>();
  Id* id = host_.find_id(request.id);
  if (id == nullptr) return std::errc::no_such_file_or_directory;
  if (CmFile& from = *std::exchange(id->file, this); &from != this) {
    std::erase_if(from.events_, [&](const Event& event) {
      if (event.owner != id && event.request != id) return false;
      if (event.request != nullptr) event.request->file = this;
      if (event.owner == id) events_.push_back(event);
      return true;
    });
    from.show_events();
    show_events();
  }
  return command.respond(request.response, bytes_of(id->events_read));
}

std::errc CmFile::get_event(Command& command) {
  command.need_room(offsetof(rdma_ucm_event_resp, reserved));
  const auto request = command.request<rdma_ucm_get_event>();
  if (events_.empty()) return std::errc::resource_unavailable_try_again;
  const Event event = events_.front();
  events_.pop_front();
  show_events();
  ++event.owner->events_read;
  if (event.membership) ++event.owner->memberships.at(*event.membership).events_read;
  return command.respond(request.response, bytes_of(event.response));
}

// Addresses

std::errc CmFile::bind(Command& command) {
  const auto request = command.request<rdma_ucm_bind>();
  if (request.reserved != 0) return std::errc::invalid_argument;
  return usable_id(request.id).bind(checked_socket_address(request.addr, request.addr_size));
}

std::errc CmFile::resolve_address(Command& command) {
  const auto request = command.request<rdma_ucm_resolve_addr>();
  if (request.reserved != 0) return std::errc::invalid_argument;
  std::optional<SocketAddress> source;
  if (request.src_size != 0) source = checked_socket_address(request.src_addr, request.src_size);
  const SocketAddress destination = checked_socket_address(request.dst_addr, request.dst_size);
  return usable_id(request.id).resolve_address(source, destination, request.timeout_ms);
}

std::errc CmFile::query(Command& command) {
  const auto request = command.request<rdma_ucm_query>();
  const Id& id = usable_id(request.id);
  if (request.option > RDMA_USER_CM_QUERY_GID) return std::errc::function_not_supported;
  if (request.option != RDMA_USER_CM_QUERY_PATH) {
    command.need_room(offsetof(rdma_ucm_query_addr_resp, ibdev_index));
    const bool as_gids = request.option == RDMA_USER_CM_QUERY_GID;
    return command.respond(request.response, bytes_of(addresses_of(host_.kernel(), id, as_gids)));
  }
  command.need_room(offsetof(PathResponse, path));
  PathResponse response;
  if (const auto& path = id.path()) {
    response = {.count = 1,
                .path = {.flags = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL}};
    std::memcpy(response.path.path_rec, path->bytes.data(), sizeof response.path.path_rec);
  }
  return command.respond(request.response, bytes_of(response));
}

std::errc CmFile::set_option(Command& command) {
  const auto request = command.request<rdma_ucm_set_option>();
  const Bytes value = command.body().subspan(sizeof request);
  if (value.size() != request.optlen) return std::errc::invalid_argument;
  return usable_id(request.id).set_option(request.level, request.optname, value);
}

// Connections

std::errc CmFile::accept(Command& command) {
  const auto request = command.request<rdma_ucm_accept>(offsetof(rdma_ucm_accept, ece));
  Id& id = usable_id(request.id);
  const std::errc error = id.accept(request.conn_param, request.ece);
  if (error == ok && request.conn_param.valid != 0) id.user_handle = request.uid;
  return error;
}

std::errc CmFile::reject(Command& command) {
  using msg::rej::Reason;
  const auto request = command.request<rdma_ucm_reject>();
  const Reason reason = request.reason == 0 ? Reason::consumer : Reason{request.reason};
  if (reason != Reason::consumer && reason != Reason::vendor_option)
    return std::errc::invalid_argument;
  return usable_id(request.id)
      .reject(reason, Bytes(request.private_data).first(request.private_data_len));
}

std::errc CmFile::describe_qp(Command& command) {
  command.need_room(sizeof(ib_uverbs_qp_attr));
  const auto request = command.request<rdma_ucm_init_qp_attr>();
  if (request.qp_state > raw(verbs::QpState::error)) return std::errc::invalid_argument;
  ib_uverbs_qp_attr attributes{.qp_state = request.qp_state};
  const std::errc error = usable_id(request.id).describe_qp(attributes);
  return error != ok ? error : command.respond(request.response, bytes_of(attributes));
}

// Multicast

std::errc CmFile::join(Command& command) {
  namespace record = wire::sa::member_record;
  command.need_room(sizeof(rdma_ucm_create_id_resp));
  const auto request = command.request<rdma_ucm_join_mcast>();
  if (request.join_flags >= RDMA_MC_JOIN_FLAG_RESERVED) return std::errc::invalid_argument;
  const unsigned join_state = request.join_flags == RDMA_MC_JOIN_FLAG_FULLMEMBER
                                  ? record::full_member
                                  : record::send_only_full_member;
  const std::uint32_t handle = host_.stack().unique_number();
  const std::errc error = usable_id(request.id)
                              .join(checked_socket_address(request.addr, request.addr_size),
                                    join_state, request.uid, handle);
  return error != ok ? error : command.respond(request.response, bytes_of(handle));
}

std::errc CmFile::leave(Command& command) {
  command.need_room(sizeof(rdma_ucm_destroy_id_resp));
  const auto request = command.request<rdma_ucm_destroy_id>();
  for (Id* id : host_.ids_of(*this)) {
    const auto gone = id->memberships.extract(request.id);
    if (!gone) continue;
    std::erase_if(events_, [&](const Event& event) { return event.membership == request.id; });
    show_events();
    return command.respond(request.response, bytes_of(gone.mapped().events_read));
  }
  return std::errc::no_such_file_or_directory;
}

}  // namespace ibtwin::host::cm
