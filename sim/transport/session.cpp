#include "sim/transport/session.hpp"

#include <sys/epoll.h>

namespace ibtwin::transport {

Sessions::Sessions(host::Kernel& kernel, const std::filesystem::path& directory)
    : kernel_(kernel), trees_(kernel, directory), urgent_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!urgent_) os::fail_with_errno("epoll_create1");
  faults_.watch([this](HostId host) { refresh(host); });
}

void Sessions::catch_up() {
  rings_.look();
  serve_urgent();
  rings_.take();
}

void Sessions::take_writes() {
  rings_.look();
  // No write follows its own file's close, and asking costs as much as a MAD's whole way.
  if (open_.size() > 1) serve_urgent();
  rings_.take();
}

void Sessions::serve_urgent() {
  std::array<epoll_event, 64> events;
  int count = 0;
  do {
    count = epoll_wait(*urgent_, events.data(), events.size(), 0);
    for (int index = 0; index < count; ++index) {
      static_cast<Session*>(events[index].data.ptr)->on_urgent();
    }
  } while (count == events.size());
}

void Sessions::refresh(HostId host) {
  trees_.refresh(host);
  for (Session* session : std::vector(open_.begin(), open_.end())) {
    if (session->node_ && kernel_.fabric().faults().is_off(*session->node_)) {
      shutdown(session->socket_, SHUT_RDWR);
      session->end();
    } else if (const auto* umad = std::get_if<std::unique_ptr<UmadSession>>(&session->role_)) {
      (*umad)->show_faults();
    }
  }
}

void Sessions::grant_issm() {
  waiting_for_issm_.remove_if([](Session* waiter) { return waiter->take_issm(); });
}

bool Session::serve() {
  if (const auto* writer = std::get_if<Writer>(&role_)) return take_values(*writer);
  Frame frame;
  const Frame::Outcome outcome = frame.receive(socket_);
  if (outcome != Frame::Outcome::received) return outcome == Frame::Outcome::nothing_yet;
  all_.catch_up();
  try {
    if (const auto* umad = std::get_if<std::unique_ptr<UmadSession>>(&role_))
      return (*umad)->handle(frame);
    return std::holds_alternative<New>(role_) && begin(frame);
  } catch (const std::exception& error) {
    // Whatever has run out, only this client suffers.
    return std::holds_alternative<New>(role_) && refuse(ENOMEM, error.what());
  }
}

bool Session::begin(const Frame& frame) {
  if (!frame.is_request()) {
    return refuse(EPROTO, "the simulator and the preload library come from different versions");
  }
  const protocol::Request request = frame.request();
  if (request.opcode == protocol::Opcode::hello) return greet(text_of(frame.payload()));
  if (request.opcode == protocol::Opcode::control) return answer_control(frame);
  if (request.host >= all_.kernel_.hosts().size()) return refuse(ENODEV);
  host_ = HostId{request.host};
  switch (request.opcode) {
    case protocol::Opcode::read_attribute:
    case protocol::Opcode::write_attribute: return open_attribute(frame);
    case protocol::Opcode::read_p_keys: return read_p_keys(text_of(frame.payload()));
    case protocol::Opcode::open_umad:
    case protocol::Opcode::open_issm: return open_device(request);
    default: return refuse(EPROTO);
  }
}

bool Session::greet(std::string_view name) {
  const HostId host = all_.kernel_.hosts().find(std::string(name));
  send_reply(socket_, {.value = raw(host)}, all_.trees_.root(host));
  return false;
}

bool Session::answer_control(const Frame& frame) const {
  if (!all_.control) return refuse(EPROTO);
  const os::Descriptor response =
      memfd_with(bytes_in(all_.control(text_of(contents_of(*frame.attached())))));
  if (!response) return refuse(ENOMEM, "the simulator has no room for its response");
  send_reply(socket_, {}, {}, *response);
  return false;
}

bool Session::open_attribute(const Frame& frame) {
  const std::string_view path = text_of(frame.payload());
  const host::Sysfs::Entry* attribute = all_.trees_.sysfs(host_).attribute(path);
  if (attribute == nullptr) return refuse(ENODEV);
  if (frame.request().opcode == protocol::Opcode::read_attribute) {
    if (const int error = all_.faults_.error_for(host_, host::Call::sysfs, path))
      return refuse(error);
    send_reply(socket_, {}, attribute->text() + '\n');
    return false;
  }
  if (!attribute->store) return refuse(EACCES);
  watch(EPOLLIN);
  role_ = Writer{std::string(path)};
  return send_reply(socket_, {}) == 0;
}

bool Session::read_p_keys(std::string_view directory) const {
  // The shim then asks for each file, and so meets the faults.
  if (all_.faults_.has(host_, host::Call::sysfs)) return refuse(EAGAIN);
  const host::Sysfs& sysfs = all_.trees_.sysfs(host_);
  std::string texts;
  for (std::size_t index = 0; index < protocol::max_p_keys; ++index) {
    const auto* attribute = sysfs.attribute(std::string(directory) + std::to_string(index));
    const std::string text = attribute == nullptr ? "" : attribute->text() + '\n';
    if (text.size() != protocol::p_key_text_size) break;
    texts += text;
  }
  send_reply(socket_, {}, texts);
  return false;
}

bool Session::open_device(const protocol::Request& request) {
  const std::vector<host::DevicePort> ports = all_.kernel_.ports(host_);
  if (request.index >= ports.size()) return refuse(ENOENT);
  const host::DevicePort& port = ports[request.index];
  if (all_.kernel_.fabric().faults().is_off(port.device->node)) return refuse(ENOENT);
  if (const int error = all_.faults_.error_for(host_, host::Call::open)) return refuse(error);
  node_ = port.device->node;
  watch(0);
  if (request.opcode == protocol::Opcode::open_umad) {
    auto umad = std::make_unique<UmadSession>(all_.kernel_, port, socket_, all_.faults_);
    all_.rings_.add(*umad);
    role_ = std::move(umad);
    return true;
  }
  role_ = Issm{.port = port};
  if (take_issm()) return true;
  if (request.no_wait != 0) return refuse(EAGAIN);
  all_.waiting_for_issm_.push_back(this);
  return true;
}

bool Session::take_values(const Writer& writer) {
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

bool Session::refuse(int error, std::string_view text) const {
  send_reply(socket_, {.error = error}, text);
  return false;
}

bool Session::take_issm() {
  Issm& issm = std::get<Issm>(role_);
  if (!host::IssmFile::is_free(all_.kernel_, issm.port)) return false;
  issm.file = std::make_unique<host::IssmFile>(all_.kernel_, issm.port);
  send_reply(socket_, {});
  return true;
}

void Session::watch(std::uint32_t events) {
  // A hang-up is reported without being asked for.
  epoll_event event{.events = events, .data = {.ptr = this}};
  if (epoll_ctl(*all_.urgent_, EPOLL_CTL_ADD, socket_, &event) < 0)
    os::fail_with_errno("epoll_ctl");
  all_.open_.insert(this);
}

void Session::on_urgent() {
  const auto* writer = std::get_if<Writer>(&role_);
  if (writer == nullptr || !take_values(*writer)) end();
}

void Session::end() {
  if (all_.open_.erase(this) > 0) epoll_ctl(*all_.urgent_, EPOLL_CTL_DEL, socket_, nullptr);
  if (const auto* umad = std::get_if<std::unique_ptr<UmadSession>>(&role_))
    all_.rings_.remove(**umad);
  const bool was_issm = std::holds_alternative<Issm>(role_);
  role_ = Ended{};
  if (!was_issm) return;
  all_.waiting_for_issm_.remove(this);
  all_.grant_issm();
}

}  // namespace ibtwin::transport
