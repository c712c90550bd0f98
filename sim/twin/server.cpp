#include "sim/twin/server.hpp"

#include <malloc.h>
#include <sched.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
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
bool await_writes(const transport::Rings& rings) {
  for (int turn = 0; turn < 16; ++turn) {
    if (rings.have_writes()) return true;
    protocol::relax();
  }
  return false;
}

}  // namespace

class Server::Loop {
 public:
  Loop(fabric::Fabric& fabric, transport::Sessions& sessions, const transport::Listener& listener,
       simulation::Pace pace)
      : fabric_(fabric),
        sessions_(sessions),
        listener_(listener),
        pace_(pace),
        doorbell_(context_, fcntl(listener.fd(), F_DUPFD_CLOEXEC, 0)) {
    await_clients();
    // The thread inherits the mask, and leaves every signal to the program's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_ = std::thread([this] { context_.run(); });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void call(const std::function<void()>& work) {
    std::packaged_task<void()> task([&] {
      advance();
      sessions_.catch_up();
      work();
      advance();
    });
    std::future<void> done = task.get_future();
    asio::post(context_, [task = std::move(task)]() mutable { task(); });
    done.get();
  }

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

  void await_clients() {
    doorbell_.async_wait(Socket::wait_read, [this](error_code) { accept(); });
  }

  void accept() {
    os::Descriptor client = listener_.accept();
    if (!client && errno != EAGAIN) {
      // Out of descriptors. Clients wait in the backlog until others have gone.
      accept_pause_.expires_after(50ms);
      return accept_pause_.async_wait([this](error_code) { accept(); });
    }
    if (client)
      serve(connections_.emplace(connections_.end(), context_, sessions_, client.release()));
    await_clients();
  }

  /// One frame a turn, so that no client can keep the others or the timers waiting.
  void serve(Place connection) {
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
    if (sessions_.rings().count_taken() > 0 && has_core_to_spare() && policy_.should_start() &&
        has_own_core()) {
      is_spinning_ = true;
      last_write_ = transport::RealClock::now();
      return spin();
    }
    rest();
  }

  /// Two threads of a client make better use of two cores than a spin does of one of them.
  bool has_core_to_spare() {
    return cores_ > 2 || !sessions_.rings().has_client_with_two_threads();
  }

  bool has_own_core() {
    const int cpu = sched_getcpu();
    if (!sessions_.rings().has_writer_on(cpu)) return true;
    if (policy_.should_move(transport::RealClock::now()) && leave_core(cpu)) return true;
    policy_.end();
    return false;
  }

  /// Serves the rings for one turn. Sockets, timers and posted work have theirs in between.
  void spin() {
    constexpr auto busy_turn = 50us;
    constexpr auto idle_turn = 5us;
    transport::Rings& rings = sessions_.rings();
    const transport::RealClock::time_point start = transport::RealClock::now();
    rings.attend(start, sched_getcpu());
    transport::RealClock::time_point now = start;
    while (now - start < busy_turn && now - std::max(start, last_write_) < idle_turn) {
      const bool has_writes = await_writes(rings);
      if (has_writes) take_writes(now);
      now = transport::RealClock::now();
      if (has_writes) last_write_ = now;
    }
    policy_.count(rings.count_taken());
    if (now - last_write_ < transport::SpinPolicy::patience && has_core_to_spare()) {
      return asio::post(context_, [this] { spin(); });
    }

    is_spinning_ = false;
    policy_.end();
    rest();
  }

  /// Gets ready to sleep. Writes that rang no doorbell are served first, in a turn of their own.
  void rest() {
    if (is_spinning_) return;
    transport::Rings& rings = sessions_.rings();
    if (rings.attend(transport::RealClock::now(), protocol::nowhere)) come_round();
    if (!rings.have_writes() || std::exchange(is_catching_up_, true)) return;
    asio::post(context_, [this] {
      is_catching_up_ = false;
      take_writes(transport::RealClock::now());
      rest();
    });
  }

  void come_round() {
    if (std::exchange(round_is_due_, true)) return;
    round_.expires_after(transport::UmadSession::round);
    round_.async_wait([this](error_code) {
      round_is_due_ = false;
      rest();
    });
  }

  void take_writes(transport::RealClock::time_point now) {
    advance(now);
    sessions_.take_writes();
    advance(now);
  }

  void advance(transport::RealClock::time_point now = transport::RealClock::now()) {
    if (pace_ == simulation::Pace::manual) return fabric_.run_for(0ns);
    constexpr std::size_t events_a_turn = 16'384;
    if (!fabric_.run_until(now - origin_, events_a_turn)) return wake_at(now);
    if (const auto deadline = fabric_.clock().next_deadline()) wake_at(origin_ + *deadline);
  }

  /// An earlier alarm stays: waking for nothing costs less than moving it for every MAD.
  void wake_at(transport::RealClock::time_point moment) {
    if (moment >= alarm_time_) return;
    alarm_.expires_at(alarm_time_ = moment);
    alarm_.async_wait([this](error_code error) {
      if (error) return;
      alarm_time_ = transport::RealClock::time_point::max();
      advance();
    });
  }

  /// malloc would keep the peak for good, which for one client that never reads is 70 MB.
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
  const transport::RealClock::time_point origin_ =
      transport::RealClock::now() - fabric_.clock().now();
  asio::io_context context_{1};
  Socket doorbell_;
  asio::steady_timer accept_pause_{context_};
  asio::steady_timer alarm_{context_};
  transport::RealClock::time_point alarm_time_ = transport::RealClock::time_point::max();
  asio::steady_timer trim_{context_};
  bool trim_is_due_ = false;
  transport::SpinPolicy policy_{may_spin()};
  const unsigned cores_ = usable_cores();
  bool is_spinning_ = false;
  bool is_catching_up_ = false;
  asio::steady_timer round_{context_};
  bool round_is_due_ = false;
  transport::RealClock::time_point last_write_;
  std::list<Connection> connections_;
  std::thread thread_;
};

Server::Server(fabric::Fabric& fabric, transport::Sessions& sessions,
               const transport::Listener& listener, simulation::Pace pace)
    : loop_(std::make_unique<Loop>(fabric, sessions, listener, pace)) {}

void Server::call(const std::function<void()>& work) { loop_->call(work); }

Server::~Server() = default;

}  // namespace ibtwin::twin
