// One open of /dev/infiniband/umadN, with all its duplicates.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <memory_resource>

#include "sim/host/kernel.hpp"
#include "sim/host/mad/umad.hpp"

namespace ibtwin::host {

struct Finding;

/// With more than this many unread, Linux drops what arrives.
inline constexpr std::size_t max_unread = 200'000;

class UmadFile final : public DeviceFile {
 public:
  UmadFile(Kernel& kernel, const DevicePort& port, Reader* reader = nullptr, Process opener = {});
  ~UmadFile() override;

  [[nodiscard]] const topology::Device* device() const override { return device_port_.device; }
  [[nodiscard]] int opener_pid() const { return opener_.pid; }
  [[nodiscard]] SizeLimits limits() const override;
  std::errc write(FileCall& call) override { return write(call.argument); }
  std::errc ioctl(unsigned request, FileCall& call) override;
  [[nodiscard]] std::size_t queued() const override { return queue_.size(); }
  [[nodiscard]] std::optional<MessageBytes> peek() const override;
  void pop() override { queue_.pop_front(); }
  void note_short_read(std::uint32_t sequence, std::size_t size, std::size_t room) override;

  // The four ioctls. They change their arguments as Linux does.
  std::errc enable_pkey();
  std::errc register_agent(ib_user_mad_reg_req& request);
  std::errc register_agent(ib_user_mad_reg_req2& request);
  std::errc unregister_agent(std::uint32_t id);
  /// What both registration calls come to. The file must have room for another agent.
  std::errc add_agent(const Registration& wanted, std::uint32_t& id);

  /// 56 or 64.
  [[nodiscard]] std::size_t header_size() const { return header_size_; }
  /// A header, then the MAD.
  std::errc write(Bytes bytes);

  /// The oldest unread message, or null.
  [[nodiscard]] const Message* front() const { return queue_.empty() ? nullptr : &queue_.front(); }

 private:
  friend class Agent;

  /// max_agents if there is none.
  [[nodiscard]] std::uint32_t free_id() const;
  [[nodiscard]] bool collides_with(const fabric::Packet& packet) const;
  std::pmr::memory_resource& memory() { return memory_; }
  [[nodiscard]] std::size_t unread() const;
  /// False if the queue is full.
  bool receive(Message message);
  /// Queues a timeout report, for which there is always room.
  void report(Message message);
  void note(const Finding& finding) const;
  /// Notes, once, a queue of which the program has read nothing in this time.
  void audit(fabric::Time patience);

  struct ShortRead {
    std::uint32_t sequence = 0;
    std::size_t room = 0;
  };

  DevicePort device_port_;
  MadPort& port_;
  Reader* reader_;
  Process opener_;
  std::size_t header_size_ = short_header_size;
  bool has_registered_ = false;
  std::optional<ShortRead> last_short_read_;
  std::uint64_t arrived_ = 0;
  fabric::Time first_arrival_{};
  bool is_known_unread_ = false;
  /// Recycles the memory of sends and messages, and gives it all back with the file.
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::deque<Message> queue_{&memory_};
  std::array<std::unique_ptr<Agent>, max_agents> agents_;
};

}  // namespace ibtwin::host
