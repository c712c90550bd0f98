// ibtwin's public C++ API: a running fabric, for tests. Link ibtwin::ibtwin.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace ibtwin {

/// Starts at once, and returns when the subnet manager has it active. Whatever cannot be done
/// throws std::runtime_error with the cause. Any thread may use it.
class Scenario {
 public:
  struct Options {
    /// A file, a built-in name or a generator, as for `ibtwin run -t`.
    std::string topology = "small-fat-tree";
    /// builtin, opensm or none.
    std::string sm = "builtin";
    /// Without it, a snapshot's own or 0.
    std::optional<std::uint64_t> seed{};
    /// Time then moves only in wait_until and by the command `advance`, and no program runs.
    bool manual_clock = false;
    /// A command line in place of `opensm`. It implies sm "opensm", unless that is "none".
    std::string opensm{};
    /// Programs then share a clock that jumps over idle time, in wait_until and in run.
    bool shared_clock = false;
  };

  /// Its ends are NODE:PORT.
  struct Link {
    std::string from;
    std::string to;

    bool operator==(const Link&) const = default;
  };

  struct Finished {
    /// As a shell gives it.
    int status = 0;
    std::string out;
    std::string err;
  };

  Scenario();
  explicit Scenario(const Options& options);
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  ~Scenario();

  /// Any command of `ibtwin ctl`, with its result as `--json` gives it.
  nlohmann::json call(const std::string& command,
                      const nlohmann::json& arguments = nlohmann::json::object());
  /// For a command that makes a fault. Gives the number that undo takes.
  unsigned inject(const std::string& command, const nlohmann::json& arguments);
  void undo(unsigned fault);

  void unplug(const std::string& port);
  void plug(const std::string& port);
  unsigned lid(const std::string& port);
  std::vector<Link> route(const std::string& from, const std::string& to);
  bool reachable(const std::string& one, const std::string& other);

  /// On a timeout it throws, with the seed, the latest events and the SM's log.
  void wait_until(const std::function<bool()>& condition,
                  std::chrono::milliseconds timeout = std::chrono::seconds(10));

  /// Until the SM has caught up with the last change, and has nothing left to do.
  void wait_for_sm(std::chrono::milliseconds timeout = std::chrono::seconds(60));
  /// For each OpenSM that has crashed, or that a sanitizer has reported on, since the last call: a
  /// message with the folder where its log and output are kept. The destructor prints the rest.
  std::vector<std::string> take_crashes();

  /// Runs a program on a host, to its end.
  Finished run(const std::string& host, const std::vector<std::string>& words);
  /// The command line that puts a program on a host, for those who start it themselves.
  std::vector<std::string> command(const std::string& host, const std::vector<std::string>& words);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ibtwin
