// What a program knows as an rdma_cm_id: an address, a route, and then a connection, a listener or
// memberships in groups. Its methods give the errno that Linux gives.
#pragma once

#include "sim/host/cm/connection.hpp"
#include "sim/host/cm/socket_address.hpp"
#include "sim/host/verbs/finding.hpp"

namespace ibtwin::host::cm {

class CmFile;
class Host;

class Id final : private Connection::Owner {
 public:
  Id(Host& host, CmFile& file, std::uint32_t handle, PortSpace space, QpType qp_type);
  ~Id() override;

  [[nodiscard]] std::uint32_t handle() const { return handle_; }
  [[nodiscard]] const SocketAddress& source() const { return source_; }
  [[nodiscard]] const SocketAddress& destination() const { return destination_; }
  [[nodiscard]] std::uint64_t service_id(const SocketAddress& address) const;
  /// Null until an address has tied it to a device.
  [[nodiscard]] Port* port() const { return port_; }
  [[nodiscard]] PKey p_key() const { return p_key_; }
  [[nodiscard]] Gid source_gid() const { return source_gid_; }
  [[nodiscard]] Gid destination_gid() const { return destination_gid_; }
  [[nodiscard]] const std::optional<Path>& path() const { return path_; }
  [[nodiscard]] bool is_listening() const { return state_ == State::listening; }
  [[nodiscard]] bool has_lost_device() const { return state_ == State::removed; }

  [[nodiscard]] PortSpace space() const { return space_; }
  /// Such as "listening", or once it has a connection that one's, such as "req-sent".
  [[nodiscard]] std::string_view state_name() const;

  // Addresses and routes: id.cpp.
  std::errc set_option(unsigned level, unsigned name, Bytes value);
  std::errc bind(const SocketAddress& address);
  std::errc resolve_address(const std::optional<SocketAddress>& from, const SocketAddress& to,
                            std::uint32_t timeout_ms);
  std::errc resolve_route(std::uint32_t timeout_ms);
  void lose_device();

  // Connections: id_connecting.cpp.
  std::errc listen(std::uint32_t backlog);
  /// Whether the request, which has this listener's service id, is for its address too.
  [[nodiscard]] bool listens_for(const Port& at, const wire::Mad& request) const;
  /// Makes a new id of it, for the program to accept. Otherwise gives the reason to reject it.
  std::optional<msg::rej::Reason> take_request(Port& at, const fabric::Arrival& request);
  std::errc connect(const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& ece);
  std::errc accept(const rdma_ucm_conn_param& parameters, const rdma_ucm_ece& ece);
  std::errc reject(msg::rej::Reason reason, Bytes private_data);
  std::errc disconnect();
  std::errc notify(std::uint32_t event);
  std::errc describe_qp(ib_uverbs_qp_attr& attributes);

  // Multicast: id_multicast.cpp.
  struct Membership {
    std::uint64_t user_handle = 0;
    std::uint32_t events_read = 0;
    std::optional<Groups::Member> member;
  };
  std::errc join(const SocketAddress& group, unsigned join_state, std::uint64_t user_name,
                 std::uint32_t membership);
  /// By the handles that the program has for them.
  std::map<std::uint32_t, Membership> memberships;

  /// Where its events go.
  CmFile* file;
  /// The program's name for it. One that came with a request has none, and so gets no events, until
  /// the program accepts it.
  std::uint64_t user_handle = 0;
  std::uint32_t events_read = 0;

 private:
  enum class State : std::uint8_t {
    idle,
    bound,
    resolving_address,
    address_resolved,
    resolving_route,
    route_resolved,
    listening,
    connecting,
    disconnected,
    removed,
  };
  using FindingKind = verbs::Finding::Kind;

  void raise(EventType type, int status = 0, rdma_ucm_event_resp event = {});
  void report(FindingKind kind, verbs::Reason reason, std::optional<verbs::Drop> drop = {}) const;
  /// `what` is such as "rdma_resolve_route to 127.16.0.2 failed".
  void report_sa_failure(FindingKind kind, const std::string& what, const SaAnswer& answer) const;

  std::errc attach_to_address(const SocketAddress& address);
  void attach(Port& to);
  std::errc choose_port_space();
  std::errc claim_port();
  [[nodiscard]] std::errc check_sharing(bool may_reuse) const;
  std::errc resolve_loopback();
  std::errc resolve_gid();
  void look_for_neighbour();
  void finish_address(std::errc error);
  std::errc set_path(Bytes records);

  [[nodiscard]] std::size_t header_size() const;
  void take_addresses(const Id& listener, const fabric::Packet& request);
  [[nodiscard]] Offer offer_of(const rdma_ucm_conn_param& parameters,
                               const rdma_ucm_ece& ece) const;
  [[nodiscard]] rdma_ucm_event_resp event_about(const wire::Mad& message) const;
  [[nodiscard]] std::uint32_t default_q_key() const;
  [[nodiscard]] std::string peer_text() const;
  void on_message(const wire::Mad& message) override;
  void on_rejection(const wire::Mad& message);
  void on_sidr_rep(const wire::Mad& message);
  void on_silence(const wire::Mad& sent, unsigned tries, fabric::Time apart) override;
  void on_established_by_program() override { raise(EventType::established); }
  void on_timewait_exit() override;

  [[nodiscard]] Gid group_gid_of(const SocketAddress& group) const;
  void on_join(std::uint32_t membership, const SocketAddress& group, const SaAnswer& answer);

  Host& host_;
  const std::uint32_t handle_;
  PortSpace space_;
  const QpType qp_type_;
  State state_ = State::idle;
  SocketAddress source_;
  SocketAddress destination_;
  Port* port_ = nullptr;
  PKey p_key_ = PKey::none;
  Gid source_gid_;
  Gid destination_gid_;
  std::optional<Path> path_;
  /// Under which it holds its port, if it does.
  std::optional<std::uint64_t> claimed_service_;
  std::uint32_t backlog_ = 0;
  std::uint32_t q_key_ = 0;
  const std::uint32_t receive_psn_;

  std::uint8_t type_of_service_ = 0;
  bool reuses_address_ = false;
  std::optional<bool> is_for_one_family_;
  std::optional<std::uint8_t> ack_timeout_;

  fabric::Time address_deadline_{};
  fabric::CallbackTimer address_timer_;
  SaClient::Pending route_query_;
  std::optional<Connection> connection_;
};

}  // namespace ibtwin::host::cm
