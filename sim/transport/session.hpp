// One connection from the shim, whatever it turns out to be for.
#pragma once

#include <list>
#include <memory>
#include <unordered_set>
#include <variant>

#include "sim/inspect/names.hpp"
#include "sim/transport/file_session.hpp"
#include "sim/transport/status.hpp"
#include "sim/transport/trees.hpp"

namespace ibtwin::transport {

class Session;

/// What sessions share. It must outlive them.
class Sessions {
 public:
  Sessions(host::Kernel& kernel, const inspect::Names& names,
           const std::filesystem::path& directory);
  Sessions(const Sessions&) = delete;
  Sessions& operator=(const Sessions&) = delete;
  ~Sessions();

  /// Turns a control request into its response. Both are JSON.
  std::function<std::string(std::string_view)> control;

  Trees& trees() { return trees_; }
  [[nodiscard]] const Status& status() const { return status_; }
  /// Takes the files of devices that are off from their programs, and updates the host's tree.
  void refresh(HostId host);

  /// On Linux a close, a death or a write has had its effect when it returns. Here it may only have
  /// made a socket ready or filled a ring, so all of those are served before any later request.
  void catch_up();

  // For the server's loop.
  /// Whether catch_up() would find work in shared memory. It makes no system call.
  [[nodiscard]] bool have_writes() const;
  /// Whether QPs have more to send. Each catch_up() lets them send a bounded amount.
  [[nodiscard]] bool has_sends() const;
  /// Otherwise they send all that they can before the fabric's clock moves on.
  void leave_sends_to_caller();
  /// See FileSession::show_spinning.
  void show_spinning(int cpu);
  /// Call it before the loop sleeps, and in each turn while it does not.
  void send_wakeups(FileSession::Wake whom = FileSession::Wake::any_reader);

  /// Takes every file from its program, and answers each later request with that message.
  void refuse_all(std::string message);

  struct Activity {
    unsigned writes = 0;
    /// Of the last doorbell or awaited write.
    protocol::Sender sender;
  };
  /// The writes are those since the last call.
  Activity take_activity() { return std::exchange(activity_, {.sender = activity_.sender}); }

 private:
  friend class Session;

  void serve_closes_and_stores();

  host::Kernel& kernel_;
  const inspect::Names& names_;
  Trees trees_;
  Status status_;
  /// Those that have a device or an attribute open, and an epoll set of their sockets.
  std::unordered_set<Session*> watched_;
  os::Descriptor epoll_;
  std::vector<FileSession*> files_;
  /// Those whose open sleeps until another program closes the file, oldest first.
  std::list<Session*> opening_;
  Activity activity_;
  std::string refusal_;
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
  /// For a connection that has taken the last descriptor: its request gets an error that says so.
  void refuse_for_lack_of_descriptors() { std::get<New>(role_).is_refused = true; }

 private:
  friend class Sessions;

  struct New {
    bool is_refused;
  };
  struct Ended {};
  struct AttributeWriter {
    std::string path;
  };

  // Each gives false if the session is over.
  bool begin(const Frame& frame);
  bool greet(std::string_view name);
  [[nodiscard]] bool resolve(std::string_view name) const;
  [[nodiscard]] bool list_interfaces() const;
  bool answer_control(const Frame& frame) const;
  bool open_attribute(const Frame& frame);
  bool store_values(const AttributeWriter& writer);
  bool open_device(const Frame& frame);
  bool finish_open(bool may_sleep);
  bool serve_file(FileSession& file, const Frame& frame);
  bool refuse(int error, std::string_view text = {}) const;
  bool reply_and_close(protocol::Reply reply, std::string_view text, int attached = -1) const;

  /// Null unless the connection is for a device file.
  FileSession* file() { return std::get_if<FileSession>(&role_); }
  void watch(std::uint32_t events);
  void end();

  Sessions& all_;
  int socket_;
  HostId host_{};
  std::variant<New, Ended, FileSession, AttributeWriter> role_;
};

}  // namespace ibtwin::transport
