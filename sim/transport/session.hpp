// One connection from the shim, whatever it turns out to be for.
#pragma once

#include <list>
#include <memory>
#include <unordered_set>
#include <variant>

#include "sim/host/mad/issm_file.hpp"
#include "sim/transport/rings.hpp"
#include "sim/transport/trees.hpp"
#include "sim/transport/umad_session.hpp"

namespace ibtwin::transport {

class Session;

/// What sessions share. It must outlive them.
class Sessions {
 public:
  Sessions(host::Kernel& kernel, const std::filesystem::path& directory);
  Sessions(const Sessions&) = delete;
  Sessions& operator=(const Sessions&) = delete;
  ~Sessions() { faults_.watch(nullptr); }

  /// Turns a control request into its response. Both are JSON.
  std::function<std::string(std::string_view)> control;

  Trees& trees() { return trees_; }
  Rings& rings() { return rings_; }
  /// Takes the files of devices that are off from their programs, and updates the host's tree.
  void refresh(HostId host);

  /// On Linux a close, a death or a write has had its effect when it returns. Here it may only have
  /// made a socket ready or filled a ring, so all of those are served before any later request.
  void catch_up();
  /// Serves the rings, after whatever precedes their writes.
  void take_writes();

 private:
  friend class Session;

  void serve_urgent();
  void grant_issm();

  host::Kernel& kernel_;
  Trees trees_;
  host::CallFaults& faults_ = kernel_.call_faults();
  Rings rings_;
  os::Descriptor urgent_;
  /// Those that have a device or an attribute open.
  std::unordered_set<Session*> open_;
  std::list<Session*> waiting_for_issm_;
};

class Session {
 public:
  /// The socket stays the caller's, and must stay open for as long as this exists.
  Session(Sessions& all, int socket) : all_(all), socket_(socket) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { end(); }

  /// Takes the next frame, if there is one. False once the connection is of no more use.
  bool serve();

 private:
  friend class Sessions;

  struct New {};
  struct Ended {};
  struct Issm {
    host::DevicePort port;
    /// Null while another has it.
    std::unique_ptr<host::IssmFile> file;
  };
  struct Writer {
    std::string path;
  };

  /// Each gives false if the session is over.
  bool begin(const Frame& frame);
  bool greet(std::string_view name);
  bool answer_control(const Frame& frame) const;
  bool open_attribute(const Frame& frame);
  [[nodiscard]] bool read_p_keys(std::string_view directory) const;
  bool open_device(const protocol::Request& request);
  bool take_values(const Writer& writer);
  bool refuse(int error, std::string_view text = {}) const;

  bool take_issm();
  void watch(std::uint32_t events);
  void on_urgent();
  void end();

  Sessions& all_;
  int socket_;
  HostId host_{};
  /// Only with a device open.
  std::optional<NodeId> node_;
  std::variant<New, Ended, std::unique_ptr<UmadSession>, Issm, Writer> role_;
};

}  // namespace ibtwin::transport
