#include "ibtwin/server/session.hpp"

#include <sys/epoll.h>

namespace ibtwin::server {

using protocol::Verb;

Sessions::Sessions(host::Kernel& kernel, const std::filesystem::path& directory)
    : kernel_(kernel), trees_(kernel, directory), urgent_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!urgent_) fail_with_errno("epoll_create1");
}

void Sessions::catch_up() {
  std::array<epoll_event, 64> events;
  int count = 0;
  do {
    count = epoll_wait(*urgent_, events.data(), events.size(), 0);
    for (int index = 0; index < count; ++index) {
      static_cast<Session*>(events[index].data.ptr)->on_urgent();
    }
  } while (count == events.size());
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
  if (request.verb == Verb::hello) return greet(text_of(frame.payload()));
  if (request.host >= all_.kernel_.hosts().size()) return refuse(ENODEV);
  switch (request.verb) {
    case Verb::read_attribute:
    case Verb::write_attribute: return open_attribute(HostId{request.host}, frame);
    case Verb::open_umad:
    case Verb::open_issm: return open_device(HostId{request.host}, request);
    default: return refuse(EPROTO);
  }
}

bool Session::greet(std::string_view name) {
  const HostId host = all_.kernel_.hosts().find(std::string(name));
  send_reply(socket_, {.value = raw(host)}, all_.trees_.root(host));
  return false;
}

bool Session::open_attribute(HostId host, const Frame& frame) {
  const host::Sysfs::Entry* attribute = all_.trees_.sysfs(host).attribute(text_of(frame.payload()));
  if (attribute == nullptr) return refuse(ENODEV);
  if (frame.request().verb == Verb::read_attribute) {
    send_reply(socket_, {}, attribute->text() + '\n');
    return false;
  }
  if (!attribute->store) return refuse(EACCES);
  watch(EPOLLIN);
  role_ = Writer{attribute->store};
  return send_reply(socket_, {}) == 0;
}

bool Session::open_device(HostId host, const protocol::Request& request) {
  const std::vector<host::DevicePort> ports = all_.kernel_.ports(host);
  if (request.index >= ports.size()) return refuse(ENOENT);
  const host::DevicePort& port = ports[request.index];
  watch(0);
  if (request.verb == Verb::open_umad) {
    role_ = std::make_unique<UmadSession>(all_.kernel_, port, socket_);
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
    writer.store(text_of(frame.bytes()));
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
  if (epoll_ctl(*all_.urgent_, EPOLL_CTL_ADD, socket_, &event) < 0) fail_with_errno("epoll_ctl");
  is_watched_ = true;
}

void Session::on_urgent() {
  const auto* writer = std::get_if<Writer>(&role_);
  if (writer == nullptr || !take_values(*writer)) end();
}

void Session::end() {
  if (std::exchange(is_watched_, false)) epoll_ctl(*all_.urgent_, EPOLL_CTL_DEL, socket_, nullptr);
  const bool was_issm = std::holds_alternative<Issm>(role_);
  role_ = Ended{};
  if (!was_issm) return;
  all_.waiting_for_issm_.remove(this);
  all_.grant_issm();
}

}  // namespace ibtwin::server
