#include "sim/scenario/include/ibtwin/scenario.hpp"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>

#include <thread>

#include "sim/transport/frames.hpp"
#include "sim/twin/load_topology.hpp"
#include "sim/twin/twin.hpp"

namespace ibtwin {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

std::filesystem::path own_library() {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(&own_library), &found);
  return std::filesystem::canonical(found.dli_fname);
}

std::string captured(const os::Descriptor& memfd) {
  return std::string(transport::text_of(transport::contents_of(*memfd)));
}

}  // namespace

struct Scenario::State {
  explicit State(const Options& options)
      : is_manual(options.manual_clock),
        twin(twin::load_topology({.name = options.topology}),
             {.shim = twin::find_shim(library),
              .sm = twin::parse_sm(!options.opensm.empty() && options.sm == "builtin" ? "opensm"
                                                                                      : options.sm),
              .opensm = options.opensm,
              .seed = options.seed,
              .pace = is_manual ? simulation::Pace::manual : simulation::Pace::real,
              .shares_clock = options.shared_clock && !is_manual}) {}

  std::filesystem::path library = own_library();
  bool is_manual;
  twin::Twin twin;
};

Scenario::Scenario() : Scenario(Options{}) {}

Scenario::Scenario(const Options& options) : state_(std::make_unique<State>(options)) {
  wait_until([&] { return state_->twin.is_ready(); }, 10min);
}

Scenario::~Scenario() {
  try {
    for (const std::string& message : take_crashes())
      std::fprintf(stderr, "ibtwin: %s\n", message.c_str());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The fabric has stopped, and has said why.
  }
}

std::vector<std::string> Scenario::take_crashes() { return state_->twin.take_crash_messages(); }

void Scenario::wait_for_sm(std::chrono::milliseconds timeout) {
  wait_until([&] { return call("wait", {{"caught_up", true}})["settled"].get<bool>(); }, timeout);
}

json Scenario::call(const std::string& command, const json& arguments) {
  const json response = json::parse(
      state_->twin.respond(json{{"command", command}, {"arguments", arguments}}.dump()));
  if (response.contains("error")) throw Error(response["error"].get<std::string>());
  return response["result"];
}

unsigned Scenario::inject(const std::string& command, const json& arguments) {
  return call(command, arguments).at("fault");
}
void Scenario::undo(unsigned fault) { call("undo", {{"fault", fault}}); }
void Scenario::unplug(const std::string& port) { call("unplug", {{"port", port}}); }
void Scenario::plug(const std::string& port) { call("plug", {{"port", port}}); }
unsigned Scenario::lid(const std::string& port) { return call("port", {{"port", port}})["lid"]; }

std::vector<Scenario::Link> Scenario::route(const std::string& from, const std::string& to) {
  const json found = call("route", {{"from", from}, {"to", to}});
  std::vector<Link> links;
  for (const json& link : found["links"]) links.push_back({.from = link["from"], .to = link["to"]});
  return links;
}

bool Scenario::reachable(const std::string& one, const std::string& other) {
  return call("reachable", {{"from", one}, {"to", other}})["reachable"];
}

void Scenario::wait_until(const std::function<bool()>& condition,
                          std::chrono::milliseconds timeout) {
  constexpr auto pause = 5ms;
  const bool is_shared = state_->twin.shared_clock() != nullptr;
  const auto now = [&] {
    return std::chrono::duration<double>(call("clock")["time"].get<double>());
  };
  for (const auto start = now(); !condition();) {
    if (now() - start >= timeout) {
      throw Error("waited " + std::to_string(timeout.count()) + " ms for a condition\n" +
                  call("recap").get<std::string>());
    }
    if (state_->is_manual) {
      call("advance", {{"seconds", std::chrono::duration<double>(pause).count()}});
    } else {
      if (is_shared) call("allow-jump", {{"seconds", 0.5}});
      std::this_thread::sleep_for(pause);
      if (is_shared) call("allow-jump", {{"seconds", 0}});
    }
  }
}

std::vector<std::string> Scenario::command(const std::string& host,
                                           const std::vector<std::string>& words) {
  if (state_->is_manual)
    throw Error("programs keep real time, and this fabric has the manual clock");
  if (words.empty()) throw Error("the command is missing");
  const twin::ClientEnvironment client = state_->twin.client(host);
  std::vector<std::string> line{state_->library.parent_path().parent_path() / "bin" / "ibtwin",
                                "exec",
                                "--socket",
                                client.socket,
                                "--host",
                                client.host,
                                "--"};
  line.insert(line.end(), words.begin(), words.end());
  return line;
}

Scenario::Finished Scenario::run(const std::string& host, const std::vector<std::string>& words) {
  std::vector<std::string> line = command(host, words);
  std::vector<char*> arguments(line.size() + 1);
  std::ranges::transform(line, arguments.begin(), [](std::string& word) { return word.data(); });
  const os::Descriptor out = transport::memfd_with({});
  const os::Descriptor err = transport::memfd_with({});
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&streams, *out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, *err, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) os::fail_with_errno("cannot start " + line[0], error);
  int state = 0;
  const bool is_shared = state_->twin.shared_clock() != nullptr;
  if (is_shared) call("allow-jump", {{"seconds", std::chrono::seconds(24h).count()}});
  TEMP_FAILURE_RETRY(waitpid(child, &state, 0));
  if (is_shared) call("allow-jump", {{"seconds", 0}});
  return {.status = WIFSIGNALED(state) ? 128 + WTERMSIG(state) : WEXITSTATUS(state),
          .out = captured(out),
          .err = captured(err)};
}

}  // namespace ibtwin
