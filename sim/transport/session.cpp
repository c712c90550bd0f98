#include "sim/transport/session.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <fstream>

#include "sim/host/addresses.hpp"
#include "sim/host/cm/stack.hpp"
#include "sim/host/verbs/stack.hpp"

namespace ibtwin::transport {
namespace {

using protocol::Opcode;

constexpr std::string_view no_descriptors =
    "the simulator has no file descriptor left; end some programs, or start it with a higher "
    "`ulimit -n`";

host::Process peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  host::Process process{.pid = peer.pid};
  std::getline(std::ifstream("/proc/" + std::to_string(peer.pid) + "/comm"), process.name);
  return process;
}

}  // namespace

Sessions::Sessions(host::Kernel& kernel, const inspect::Names& names,
                   const std::filesystem::path& directory)
    : kernel_(kernel),
      names_(names),
      trees_(kernel, directory),
      epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) os::fail_with_errno("epoll_create1");
  kernel.call_faults().watch([this](HostId host) {
    kernel_.verbs().review_faults(host);
    status_.expect_change();
    for (FileSession* file : files_) file->show_faults();
  });
  kernel.fabric().warn_of_changes([this] { status_.expect_change(); });
}

Sessions::~Sessions() {
  kernel_.call_faults().watch(nullptr);
  kernel_.fabric().warn_of_changes(nullptr);
}

void Sessions::catch_up() {
  // In this order, a close that came before a write is served before it.
  for (FileSession* file : files_) file->look_at_writes();
  serve_closes_and_stores();
  for (FileSession* file : files_) activity_.writes += file->take_writes();
  if (has_sends()) ++activity_.writes;
  kernel_.verbs().take_turns();
}

bool Sessions::have_writes() const {
  return has_sends() || std::ranges::any_of(files_, &FileSession::has_writes);
}

bool Sessions::has_sends() const { return kernel_.verbs().has_turns(); }

void Sessions::leave_sends_to_caller() { kernel_.verbs().leave_turns_to_owner(); }

void Sessions::show_spinning(int cpu) {
  for (FileSession* file : files_) file->show_spinning(cpu);
}

void Sessions::send_wakeups(FileSession::Wake whom) {
  for (FileSession* file : files_) file->send_wakeup(whom);
}

void Sessions::serve_closes_and_stores() {
  std::array<epoll_event, 64> events;
  int count = 0;
  do {
    count = epoll_wait(*epoll_, events.data(), events.size(), 0);
    for (int index = 0; index < count; ++index) {
      Session& session = *static_cast<Session*>(events[index].data.ptr);
      const auto* writer = std::get_if<Session::AttributeWriter>(&session.role_);
      if (writer == nullptr || !session.store_values(*writer)) session.end();
    }
  } while (count == events.size());
}

void Sessions::refresh(HostId host) {
  status_.expect_change();
  trees_.refresh(host);
  kernel_.cm().review_devices(host);
  for (Session* session : std::vector(watched_.begin(), watched_.end())) {
    const FileSession* file = session->file();
    const auto* device = file != nullptr && file->is_open() ? file->file().device() : nullptr;
    if (device == nullptr || host::is_present(kernel_.fabric(), *device)) continue;
    file->file().on_removal();
    session->end();
  }
}

void Sessions::refuse_all(std::string message) {
  refusal_ = std::move(message);
  status_.expect_change();
  // First, so that a close carries out no write and lets no other open finish.
  files_.clear();
  while (!watched_.empty()) (*watched_.begin())->end();
}

bool Session::serve() {
  if (const auto* writer = std::get_if<AttributeWriter>(&role_)) return store_values(*writer);
  Frame frame;
  const Frame::Outcome outcome = frame.receive(socket_);
  if (outcome != Frame::Outcome::received) return outcome == Frame::Outcome::nothing_yet;
  if (file() != nullptr && frame.is_request() && frame.request().opcode == Opcode::doorbell)
    file()->hear_doorbell();
  all_.catch_up();
  if (file() != nullptr) return file()->is_open() && serve_file(*file(), frame);
  if (!std::holds_alternative<New>(role_)) return false;
  try {
    return begin(frame);
  } catch (const std::exception& error) {
    // Whatever has run out, only this program suffers.
    return refuse(ENOMEM, error.what());
  }
}

bool Session::serve_file(FileSession& file, const Frame& frame) {
  if (!frame.is_request()) return false;
  const protocol::Request request = frame.request();
  if (request.opcode == Opcode::doorbell || request.opcode == Opcode::write)
    all_.activity_.sender = request.sender;
  if (request.opcode == Opcode::write) ++all_.activity_.writes;
  if (request.opcode == Opcode::doorbell) return true;
  if (request.opcode == Opcode::get_memory) {
    const bool is_channel = protocol::Memory{request.number} == protocol::Memory::channel;
    // If this fails, the asker finds its socket closed. The file's other users are not concerned.
    static_cast<void>(
        send_reply(*frame.attached(), {}, {}, is_channel ? file.memfd() : file.queues_memfd()));
    return true;
  }
  std::optional<FileSession::Result> result;
  try {
    result = file.call(frame);
  } catch (const std::bad_alloc&) {
    result = {.reply = {.error = ENOMEM}};
  }
  all_.send_wakeups();
  return result && file.answer(request, *result);
}

bool Session::begin(const Frame& frame) {
  if (!frame.is_request()) {
    return refuse(EPROTO, "the simulator and the preload library come from different versions");
  }
  if (std::get<New>(role_).is_refused) return refuse(ENFILE, no_descriptors);
  if (!all_.refusal_.empty()) return refuse(ENODEV, all_.refusal_);
  const protocol::Request request = frame.request();
  if (request.opcode == Opcode::hello) return greet(text_of(frame.payload()));
  if (request.opcode == Opcode::control) return answer_control(frame);
  if (request.number >= all_.kernel_.hosts().size()) return refuse(ENODEV);
  host_ = HostId{request.number};
  switch (request.opcode) {
    case Opcode::read_attribute:
    case Opcode::write_attribute: return open_attribute(frame);
    case Opcode::resolve: return resolve(text_of(frame.payload()));
    case Opcode::interfaces: return list_interfaces();
    case Opcode::open_device: return open_device(frame);
    default: return refuse(EPROTO);
  }
}

bool Session::greet(std::string_view name) {
  const HostId host = all_.names_.host(std::string(name));
  return reply_and_close({.value = raw(host)}, all_.trees_.root(host), all_.status_.memfd());
}

bool Session::resolve(std::string_view name) const {
  const auto address = host::resolve_host_name(all_.kernel_, name);
  return address ? reply_and_close({}, host::text_of(*address)) : refuse(ENOENT);
}

bool Session::list_interfaces() const {
  const fabric::Fabric& fabric = all_.kernel_.fabric();
  std::vector<protocol::Interface> list;
  for (const host::Interface& interface : host::interfaces_of(all_.kernel_, host_)) {
    if (list.size() == protocol::max_interfaces) break;
    protocol::Interface& entry = list.emplace_back(protocol::Interface{
        .index = interface.index(),
        .mtu = interface.mtu(),
        .address = raw(interface.address().value_or(host::IpAddress{})),
        .prefix_length = host::fabric_prefix_length,
        .is_infiniband = !interface.port.is_ethernet,
        .has_carrier = host::state_of(fabric, interface.port) == wire::PortState::active,
        .link_address_size = static_cast<std::uint8_t>(interface.link_broadcast().size())});
    interface.name().copy(entry.name.data(), entry.name.size() - 1);
    std::ranges::copy(interface.link_address(fabric), entry.link_address.begin());
    std::ranges::copy(interface.link_broadcast(), entry.link_broadcast.begin());
  }
  return reply_and_close(
      {}, {reinterpret_cast<const char*>(list.data()), std::span(list).size_bytes()});
}

bool Session::answer_control(const Frame& frame) const {
  if (!all_.control) return refuse(EPROTO);
  if (!frame.attached()) return refuse(ENFILE, no_descriptors);
  all_.status_.expect_change();
  const os::Descriptor response =
      memfd_with(bytes_in(all_.control(text_of(contents_of(*frame.attached())))));
  all_.send_wakeups();
  return reply_and_close({}, {}, *response);
}

bool Session::open_attribute(const Frame& frame) {
  const std::string_view path = text_of(frame.payload());
  const host::Sysfs& sysfs = all_.trees_.sysfs(host_);
  const host::Sysfs::Entry* attribute = sysfs.attribute(path);
  if (attribute == nullptr) return refuse(ENODEV);
  if (frame.request().opcode == Opcode::read_attribute) {
    host::CallFaults& faults = all_.kernel_.call_faults();
    if (const int error = faults.error_for(host_, host::Call::sysfs, path)) return refuse(error);
    if (!faults.has(host_, host::Call::sysfs)) all_.status_.cache_directory_of(path, host_, sysfs);
    const auto [bytes, error] = attribute->read();
    return error != 0 ? refuse(error) : reply_and_close({}, bytes);
  }
  if (!attribute->store) return refuse(EACCES);
  watch(EPOLLIN);
  role_ = AttributeWriter{std::string(path)};
  return send_reply(socket_, {}) == 0;
}

bool Session::store_values(const AttributeWriter& writer) {
  constexpr unsigned fair_share = 64;
  Frame frame;
  for (unsigned count = 0; count < fair_share; ++count) {
    const Frame::Outcome outcome = frame.receive(socket_);
    if (outcome != Frame::Outcome::received) return outcome == Frame::Outcome::nothing_yet;
    if (const auto* attribute = all_.trees_.sysfs(host_).attribute(writer.path))
      attribute->store(text_of(frame.bytes()));
  }
  return true;
}

bool Session::open_device(const Frame& frame) {
  const auto open = frame.argument<protocol::Open>();
  if (!open || open->kind >= host::file_rules.size()) return refuse(EPROTO);
  const auto kind = static_cast<host::FileKind>(open->kind);
  if (kind != host::FileKind::netlink) {
    if (const int error = all_.kernel_.call_faults().error_for(host_, host::Call::open))
      return refuse(error);
  }
  watch(0);
  role_.emplace<FileSession>(
      all_.kernel_, socket_,
      host::OpenRequest{
          .host = host_, .kind = kind, .index = open->index, .opener = peer_of(socket_)});
  return finish_open(open->may_sleep != 0);
}

bool Session::finish_open(bool may_sleep) {
  const std::errc error = file()->open();
  if (error == std::errc::resource_unavailable_try_again && may_sleep) {
    all_.opening_.push_back(this);
    return true;
  }
  if (error != host::ok) return refuse(static_cast<int>(error));
  all_.files_.push_back(file());
  return send_reply(socket_, {}, {}, file()->memfd()) == 0;
}

bool Session::refuse(int error, std::string_view text) const {
  return reply_and_close({.error = error}, text);
}

bool Session::reply_and_close(protocol::Reply reply, std::string_view text, int attached) const {
  // If even the error cannot be sent, the close tells the program that its request has failed.
  if (const int error = send_reply(socket_, reply, text, attached))
    static_cast<void>(
        send_reply(socket_, {.error = error}, std::generic_category().message(error)));
  return false;
}

void Session::watch(std::uint32_t events) {
  // A hang-up is reported without being asked for.
  epoll_event event{.events = events, .data = {.ptr = this}};
  if (epoll_ctl(*all_.epoll_, EPOLL_CTL_ADD, socket_, &event) < 0) os::fail_with_errno("epoll_ctl");
  all_.watched_.insert(this);
}

void Session::end() {
  if (all_.watched_.erase(this) == 0) return;
  epoll_ctl(*all_.epoll_, EPOLL_CTL_DEL, socket_, nullptr);
  all_.opening_.remove(this);
  const bool had_file = std::erase(all_.files_, file()) > 0;
  if (had_file) {
    // Its last writes still go out.
    file()->look_at_writes();
    file()->take_writes();
  }
  role_ = Ended{};
  shutdown(socket_, SHUT_RDWR);
  if (!had_file) return;
  for (Session* waiting : std::exchange(all_.opening_, {})) {
    if (!waiting->finish_open(true)) shutdown(waiting->socket_, SHUT_RDWR);
  }
}

}  // namespace ibtwin::transport
