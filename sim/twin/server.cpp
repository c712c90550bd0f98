#include "sim/twin/server.hpp"

#include <malloc.h>
#include <sched.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <list>
#include <thread>

#include "sim/transport/session.hpp"
#include "sim/transport/spin_policy.hpp"

namespace ibtwin::twin {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Socket = asio::posix::stream_descriptor;
using boost::system::error_code;
using RealClock = std::chrono::steady_clock;

namespace {

bool may_spin() {
  const char* setting = std::getenv("IBTWIN_SPIN");
  const std::string_view value = setting == nullptr ? "" : setting;
  if (value.empty() || value == "0" || value == "1") return value != "0";
  throw Error("IBTWIN_SPIN is \"" + std::string(value) + "\"; set it to 0 or 1");
}

unsigned usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) < 0 ? CPU_SETSIZE : CPU_COUNT(&allowed);
}

/// Linux keeps two threads that wake each other on one core, unless it finds another quite idle.
bool leave_core(int cpu) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) < 0) return false;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  return sched_setaffinity(0, sizeof others, &others) == 0 &&
         sched_setaffinity(0, sizeof allowed, &allowed) == 0;
}

/// For less than a microsecond. Reading the clock in between would slow the answer.
bool await_writes(const transport::Sessions& sessions) {
  for (int turn = 0; turn < 16; ++turn) {
    if (sessions.have_writes()) return true;
    protocol::relax();
  }
  return false;
}

}  // namespace

class Server::Loop {
 public:
  Loop(fabric::Fabric& fabric, transport::Sessions& sessions, const transport::Listener& listener,
       simulation::Pace pace, std::function<void()> on_failure)
      : fabric_(fabric),
        sessions_(sessions),
        listener_(listener),
        pace_(pace),
        on_failure_(std::move(on_failure)) {
    if (!spare_) os::fail_with_errno("cannot start the server");
    if (pace != simulation::Pace::manual) sessions.leave_sends_to_caller();
    await_clients();
    // The thread inherits the mask, and leaves every signal to the program's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_ = std::thread([this] { run(); });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void call(const std::function<void()>& work) {
    std::packaged_task<void()> task([&] {
      if (!failure_.empty()) throw Error(failure_);
      advance();
      sessions_.catch_up();
      sessions_.status().expect_change();
      work();
      advance();
      sessions_.send_wakeups();
    });
    std::future<void> done = task.get_future();
    asio::post(context_, [task = std::move(task)]() mutable { task(); });
    done.get();
  }

  void post(std::function<void()> work) {
    asio::post(context_, [this, work = std::move(work)] {
      if (failure_.empty()) work();
    });
  }

  /// It grows by itself while the server has work left over.
  std::uint64_t turns() { return is_spinning_ || is_behind_ ? ++turns_ : turns_; }
  void skip(std::chrono::nanoseconds span) { origin_ -= span; }

  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  ~Loop() {
    context_.stop();
    thread_.join();
  }

 private:
  struct Connection {
    Connection(asio::io_context& context, transport::Sessions& sessions, int fd)
        : socket(context, fd), session(sessions, fd) {}

    Socket socket;
    transport::Session session;
  };
  using Place = std::list<Connection>::iterator;

  void run() {
    sessions_.status().tie_to_this_thread();
    const auto keeps_running = asio::make_work_guard(context_);
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        fail(error.what());
      }
    }
  }

  /// The fabric may be left in the middle of a change, so nothing more is simulated. Programs lose
  /// their devices, and every later request gets the message.
  void fail(const std::string& cause) {
    if (!failure_.empty()) return;
    failure_ = "the simulator has stopped after an internal error: " + cause;
    sessions_.refuse_all(failure_);
    for (Connection& connection : connections_)
      shutdown(connection.socket.native_handle(), SHUT_RDWR);
    if (on_failure_) return on_failure_();
    std::fprintf(stderr, "ibtwin: %s\n", failure_.c_str());
  }

  void await_clients() {
    incoming_.async_wait(Socket::wait_read, [this](error_code) { accept(); });
  }

  /// With no descriptor left, the spare one makes room to tell a client so.
  void accept() {
    if (!spare_) spare_ = spare_descriptor();
    os::Descriptor client = listener_.accept();
    const bool is_full = !client && errno != EAGAIN;
    if (is_full && spare_) {
      spare_ = os::Descriptor();
      client = listener_.accept();
    }
    if (!client && errno != EAGAIN) {
      // The last client that was refused still has it.
      accept_pause_.expires_after(10ms);
      return accept_pause_.async_wait([this](error_code) { accept(); });
    }
    await_clients();
    if (!client) return;
    const auto added =
        connections_.emplace(connections_.end(), context_, sessions_, client.release());
    if (is_full) added->session.refuse_for_lack_of_descriptors();
    serve(added);
  }

  [[nodiscard]] os::Descriptor spare_descriptor() const {
    return os::Descriptor(fcntl(listener_.fd(), F_DUPFD_CLOEXEC, 0));
  }

  /// One frame a turn, so that no client can keep the others or the timers waiting.
  void serve(Place connection) {
    ++turns_;
    advance();
    if (connection->session.serve()) {
      connection->socket.async_wait(Socket::wait_read,
                                    [this, connection](error_code) { serve(connection); });
    } else {
      connections_.erase(connection);
      return_memory_soon();
    }
    advance();
    if (is_spinning_) return;
    const transport::Sessions::Activity activity = sessions_.take_activity();
    if (activity.writes == 0 || !should_spin(activity.sender)) return sessions_.send_wakeups();
    is_spinning_ = true;
    last_write_ = RealClock::now();
    spin();
  }

  bool should_spin(protocol::Sender writer) {
    // Two threads of a program make better use of two cores than a spin does of one of them.
    if ((writer.has_reading_thread != 0 && cores_ <= 2) || !policy_.should_start()) return false;
    const int cpu = sched_getcpu();
    if (writer.cpu != cpu || (policy_.should_move(RealClock::now()) && leave_core(cpu)))
      return true;
    policy_.end();
    return false;
  }

  /// Serves the rings for one turn. Sockets, timers and posted work have theirs in between.
  void spin() {
    constexpr auto busy_turn = 50us;
    constexpr auto idle_turn = 5us;
    sessions_.show_spinning(sched_getcpu());
    const RealClock::time_point start = RealClock::now();
    RealClock::time_point now = start;
    for (auto last_busy = start; now - start < busy_turn && now - last_busy < idle_turn;) {
      const bool has_writes = await_writes(sessions_);
      if (has_writes) take_writes(now);
      now = RealClock::now();
      if (has_writes) last_busy = now;
    }
    const unsigned writes = sessions_.take_activity().writes;
    policy_.count(writes);
    if (writes > 0) last_write_ = now;
    if (now - last_write_ < transport::SpinPolicy::max_idle) {
      sessions_.send_wakeups(transport::FileSession::Wake::stalled_reader);
      return asio::post(context_, [this] { spin(); });
    }

    is_spinning_ = false;
    policy_.end();
    sessions_.show_spinning(protocol::no_cpu);
    // A write that was posted just before that has rung no doorbell.
    if (sessions_.have_writes()) take_writes(now);
    sessions_.send_wakeups();
  }

  void take_writes(RealClock::time_point now) {
    advance(now);
    sessions_.catch_up();
    advance(now);
  }

  /// Brings the fabric's clock up to the real one, as far as one slice of time allows.
  void advance(RealClock::time_point now = RealClock::now()) {
    if (is_behind_ || !failure_.empty()) return;
    if (pace_ == simulation::Pace::manual) return fabric_.run_for(0ns);
    is_behind_ = !run_slice(now - origin_, now);
    send_soon();
    if (is_behind_) {
      // Simulated time slips, so that a fabric with more work than time builds up no backlog.
      constexpr auto max_lag = 100ms;
      origin_ = std::max(origin_, RealClock::now() - fabric_.clock().now() - max_lag);
      // The pause lets a request through that takes several turns: an accept, then a frame.
      wake_at(RealClock::now() + 1ms);
    } else if (const auto deadline = fabric_.clock().next_deadline()) {
      wake_at(origin_ + *deadline);
    }
  }

  /// A spin sees to this by itself.
  void send_soon() {
    if (is_spinning_ || !sessions_.has_sends() || std::exchange(sending_is_due_, true)) return;
    asio::post(context_, [this] {
      sending_is_due_ = false;
      if (failure_.empty()) take_writes(RealClock::now());
      sessions_.send_wakeups();
    });
  }

  /// False if it had to stop before that moment. It stops between two instants if it can, so that
  /// no request sees one half done.
  bool run_slice(fabric::Time moment, RealClock::time_point start) {
    constexpr auto slice = 20ms;
    constexpr std::size_t events_an_instant = 16'384;
    while (true) {
      const fabric::Time next = std::min(moment, fabric_.clock().next_deadline().value_or(moment));
      if (!fabric_.run_until(next, events_an_instant)) return false;
      if (next == moment) return true;
      if (RealClock::now() - start > slice) return false;
    }
  }

  /// An earlier alarm stays: waking for nothing costs less than moving it for every MAD.
  void wake_at(RealClock::time_point moment) {
    if (moment >= alarm_time_) return;
    alarm_.expires_at(alarm_time_ = moment);
    alarm_.async_wait([this](error_code error) {
      if (error) return;
      alarm_time_ = RealClock::time_point::max();
      is_behind_ = false;
      advance();
      sessions_.send_wakeups();
    });
  }

  /// Otherwise malloc keeps its peak, which after one program that never reads is 70 MB.
  void return_memory_soon() {
    if (std::exchange(trim_is_due_, true)) return;
    trim_.expires_after(250ms);
    trim_.async_wait([this](error_code) {
      trim_is_due_ = false;
      malloc_trim(0);
    });
  }

  fabric::Fabric& fabric_;
  transport::Sessions& sessions_;
  const transport::Listener& listener_;
  simulation::Pace pace_;
  std::function<void()> on_failure_;
  RealClock::time_point origin_ = RealClock::now() - fabric_.clock().now();
  asio::io_context context_{1};
  Socket incoming_{context_, spare_descriptor().release()};
  os::Descriptor spare_ = spare_descriptor();
  asio::steady_timer accept_pause_{context_};
  asio::steady_timer alarm_{context_};
  RealClock::time_point alarm_time_ = RealClock::time_point::max();
  asio::steady_timer trim_{context_};
  bool trim_is_due_ = false;
  transport::SpinPolicy policy_{may_spin()};
  const unsigned cores_ = usable_cores();
  std::uint64_t turns_ = 0;
  bool is_spinning_ = false;
  bool sending_is_due_ = false;
  /// While timers are overdue. Otherwise each of many connections would wait for a slice of its
  /// own.
  bool is_behind_ = false;
  /// Empty until an exception has stopped the fabric.
  std::string failure_;
  RealClock::time_point last_write_;
  std::list<Connection> connections_;
  std::thread thread_;
};

Server::Server(fabric::Fabric& fabric, transport::Sessions& sessions,
               const transport::Listener& listener, simulation::Pace pace,
               std::function<void()> on_failure)
    : loop_(std::make_unique<Loop>(fabric, sessions, listener, pace, std::move(on_failure))) {}

void Server::call(const std::function<void()>& work) { loop_->call(work); }

void Server::post(std::function<void()> work) { loop_->post(std::move(work)); }

std::uint64_t Server::turns() const { return loop_->turns(); }
void Server::skip(std::chrono::nanoseconds span) { loop_->skip(span); }

Server::~Server() = default;

}  // namespace ibtwin::twin
