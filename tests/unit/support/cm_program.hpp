// A program that uses /dev/infiniband/rdma_cm, with one method for each call of librdmacm.
#pragma once

#include <gtest/gtest.h>

#include "sim/host/cm/cm_file.hpp"
#include "tests/unit/support/bench.hpp"

namespace ibtwin::test {

namespace cm = host::cm;

class CmProgram {
 public:
  using Event = std::pair<cm::EventType, int>;

  CmProgram(Bench& bench, const std::string& name)
      : address(cm::SocketAddress::of(
            host::address_of(bench.kernel, bench.hosts.find(name)).value(), 0)),
        bench_(bench),
        file_(bench.kernel, bench.hosts.find(name), nullptr, {.pid = 1, .name = "test"}) {
    bench.advance();
  }

  /// Lets the packets arrive afterwards.
  template <class Request>
  std::errc command(std::uint32_t number, const Request& request) {
    const struct {
      rdma_ucm_cmd_hdr header;
      Request body;
    } all{{.cmd = number, .in = sizeof request, .out = 512}, request};
    host::FileCall call{.argument = host::bytes_of(all)};
    const std::errc error = file_.write(call);
    reply_ = std::move(call.reply);
    bench_.advance();
    return error;
  }

  template <class Response>
  [[nodiscard]] Response response() const {
    Response result{};
    if (reply_.size() >= sizeof(std::uint64_t) + sizeof result)
      std::memcpy(&result, &reply_[sizeof(std::uint64_t)], sizeof result);
    return result;
  }

  std::uint32_t create(cm::PortSpace space = cm::PortSpace::tcp, cm::QpType type = cm::QpType::rc) {
    must(RDMA_USER_CM_CMD_CREATE_ID,
         rdma_ucm_create_id{.uid = 1, .ps = raw(space), .qp_type = raw(type)});
    return response<std::uint32_t>();
  }
  void destroy(std::uint32_t id) {
    must(RDMA_USER_CM_CMD_DESTROY_ID, rdma_ucm_destroy_id{.id = id});
  }

  void bind(std::uint32_t id, const cm::SocketAddress& to) {
    rdma_ucm_bind request{.id = id};
    request.addr_size = to.write(request.addr);
    must(RDMA_USER_CM_CMD_BIND, request);
  }
  void listen(std::uint32_t id, std::uint32_t backlog = 0) {
    must(RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{.id = id, .backlog = backlog});
  }
  void resolve_address(std::uint32_t id, const cm::SocketAddress& to) {
    rdma_ucm_resolve_addr request{.id = id, .timeout_ms = 2000};
    request.dst_size = to.write(request.dst_addr);
    must(RDMA_USER_CM_CMD_RESOLVE_ADDR, request);
  }
  void resolve_route(std::uint32_t id) {
    must(RDMA_USER_CM_CMD_RESOLVE_ROUTE, rdma_ucm_resolve_route{.id = id, .timeout_ms = 2000});
  }
  void connect(std::uint32_t id, std::uint32_t qp) {
    must(RDMA_USER_CM_CMD_CONNECT,
         rdma_ucm_connect{.conn_param = {.qp_num = qp, .valid = 1}, .id = id});
  }
  void accept(std::uint32_t id, std::uint32_t qp) {
    must(RDMA_USER_CM_CMD_ACCEPT,
         rdma_ucm_accept{.uid = 1, .conn_param = {.qp_num = qp, .valid = 1}, .id = id});
  }
  void establish(std::uint32_t id) { must(RDMA_USER_CM_CMD_ACCEPT, rdma_ucm_accept{.id = id}); }
  void reject(std::uint32_t id) { must(RDMA_USER_CM_CMD_REJECT, rdma_ucm_reject{.id = id}); }
  void disconnect(std::uint32_t id) { must(RDMA_USER_CM_CMD_DISCONNECT, rdma_ucm_disconnect{id}); }

  std::uint32_t join(std::uint32_t id, const cm::SocketAddress& group) {
    rdma_ucm_join_mcast request{.uid = 1, .id = id};
    request.addr_size = group.write(request.addr);
    must(RDMA_USER_CM_CMD_JOIN_MCAST, request);
    return response<std::uint32_t>();
  }
  void leave(std::uint32_t membership) {
    must(RDMA_USER_CM_CMD_LEAVE_MCAST, rdma_ucm_destroy_id{.id = membership});
  }

  /// Reads all that there are, with their statuses.
  std::vector<Event> events() {
    std::vector<Event> all;
    while (command(RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{}) == host::ok) {
      last_event = response<rdma_ucm_event_resp>();
      all.emplace_back(static_cast<cm::EventType>(last_event.event), last_event.status);
    }
    return all;
  }

  cm::SocketAddress address;
  rdma_ucm_event_resp last_event{};

 private:
  template <class Request>
  void must(std::uint32_t number, const Request& request) {
    EXPECT_EQ(command(number, request), host::ok) << "command " << number;
  }

  Bench& bench_;
  cm::CmFile file_;
  std::vector<std::uint8_t> reply_;
};

}  // namespace ibtwin::test
