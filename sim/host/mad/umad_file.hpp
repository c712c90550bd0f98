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

class UmadFile {
 public:
  /// Whoever carries the messages to the program.
  class Reader {
   public:
    virtual ~Reader() = default;
    /// May look at the file and pop from it, but do nothing else with the fabric.
    virtual void on_message() = 0;
    /// May take a MAD for which nothing waits in the file, and so spare it the queue.
    virtual bool take_at_once(const Header& /*header*/, const wire::Mad& /*mad*/) { return false; }
    /// How many messages it has popped that the program has not read. The file's destructor asks
    /// too, so what this needs must outlive the file.
    [[nodiscard]] virtual std::size_t unread() const = 0;
  };

  UmadFile(Kernel& kernel, const DevicePort& port, Reader* reader = nullptr);
  UmadFile(const UmadFile&) = delete;
  UmadFile& operator=(const UmadFile&) = delete;
  ~UmadFile();

  /// The process that opened it.
  struct Owner {
    int pid = 0;
    std::string name;
  };
  void set_owner(Owner owner) { owner_ = std::move(owner); }
  /// The program has offered `room` for its message number `sequence`, which needs `size`.
  void note_short_read(std::uint32_t sequence, std::size_t size, std::size_t room);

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
  void pop() { queue_.pop_front(); }

 private:
  friend class Agent;

  /// max_agents if there is none.
  [[nodiscard]] std::uint32_t free_id() const;
  [[nodiscard]] bool collides_with(const fabric::Packet& packet) const;
  std::pmr::memory_resource& memory() { return memory_; }
  [[nodiscard]] std::size_t unread() const;
  /// False unless the reader has taken it at once.
  bool pass_on(Header header, const wire::Mad& mad);
  /// False if the queue is full.
  bool receive(Message message);
  /// Queues a timeout report, for which there is always room.
  void report(Message message);
  void count_message();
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
  Owner owner_;
  std::size_t header_size_ = short_header_size;
  bool has_registered_ = false;
  std::optional<ShortRead> last_short_read_;
  std::uint64_t queued_ = 0;
  fabric::Time first_queued_{};
  bool is_known_unread_ = false;
  /// Recycles the memory of sends and messages, and gives it all back with the file.
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::deque<Message> queue_{&memory_};
  std::array<std::unique_ptr<Agent>, max_agents> agents_;
};

}  // namespace ibtwin::host
