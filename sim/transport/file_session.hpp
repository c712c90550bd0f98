// Carries a program's calls to one open device file, and the file's messages back.
#pragma once

#include <optional>

#include "sim/host/kernel.hpp"
#include "sim/transport/frames.hpp"
#include "sim/transport/shared_memory.hpp"
#include "sim/transport/verbs/verbs_client.hpp"
#include "umad_shim/protocol/channel.hpp"

namespace ibtwin::transport {

class FileSession final : private host::DeviceFile::Reader {
 public:
  /// Throws Error if memory or descriptors have run out.
  FileSession(host::Kernel& kernel, int socket, host::OpenRequest request);
  FileSession(const FileSession&) = delete;
  FileSession& operator=(const FileSession&) = delete;
  /// To the programs that still have the file, its device has been removed.
  ~FileSession() override;

  /// Must succeed before anything but is_open() and memfd() is used.
  std::errc open();
  [[nodiscard]] bool is_open() const { return file_ != nullptr; }
  [[nodiscard]] int memfd() const { return channel_.memfd(); }
  /// -1 unless it is a uverbs file.
  [[nodiscard]] int queues_memfd() const { return verbs_ ? verbs_->memfd() : -1; }
  [[nodiscard]] host::DeviceFile& file() const { return *file_; }

  struct Result {
    protocol::Reply reply;
    std::vector<std::uint8_t> bytes;
  };
  /// Empty if the frame is no call.
  std::optional<Result> call(const Frame& frame);
  /// Wakes the caller. False if the request names no place for an answer.
  bool answer(const protocol::Request& request, const Result& result);
  /// Call it when the host's call faults have changed.
  void show_faults();

  /// The ring must be looked at afterwards.
  void hear_doorbell() { ++channel_->doorbells_heard; }
  /// protocol::no_cpu ends the spin. The ring must then be looked at once more.
  void show_spinning(int cpu) {
    if (channel_->server_cpu != cpu) channel_->server_cpu = cpu;
  }
  [[nodiscard]] bool has_writes() const {
    return verbs_ ? verbs_->doorbells().any_rung() : channel_->writes_posted != writes_taken_;
  }
  /// Notes how many writes have been posted.
  void look_at_writes();
  /// Carries out those, hears the doorbells of QPs, and gives their number.
  unsigned take_writes();

  enum class Wake : bool { stalled_reader, any_reader };
  /// Makes the socket readable if messages have come since the last time and are still unread. A
  /// reader that has taken one since the last time is running, and needs no wakeup yet.
  void send_wakeup(Wake whom);

 private:
  void on_message() override;
  [[nodiscard]] std::size_t unread() const override { return channel_->unread.load().in_ring; }
  void fill_ring();

  std::errc write(const Frame& frame, host::FileCall& call);
  std::errc injected(host::Call call);
  void run_firmware();
  Result peek(int memfd);

  host::Kernel& kernel_;
  int socket_;
  host::OpenRequest request_;
  SharedMemory<protocol::Channel> channel_{"ibtwin-channel", Programs::may_write};
  // The server's own counts, which no program can spoil.
  std::uint32_t writes_seen_ = 0;
  std::uint32_t writes_taken_ = 0;
  std::uint32_t messages_popped_ = 0;
  std::uint32_t ring_end_ = 0;
  bool has_news_ = false;
  std::uint8_t last_first_ = 0;
  std::optional<VerbsClient> verbs_;
  /// Last, since its destructor asks unread().
  std::unique_ptr<host::DeviceFile> file_;
};

}  // namespace ibtwin::transport
