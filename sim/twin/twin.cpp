#include "sim/twin/twin.hpp"

#include <fmt/format.h>

#include <thread>

#include "sim/control/control.hpp"
#include "sim/control/ibsim/console_commands.hpp"
#include "sim/os/growing_file.hpp"
#include "sim/os/private_directory.hpp"
#include "sim/topology/subnets.hpp"
#include "sim/transport/clients.hpp"
#include "sim/transport/session.hpp"
#include "sim/twin/managers.hpp"
#include "sim/twin/shared_clock.hpp"
#include "sim/twin/this_machine.hpp"

namespace ibtwin::twin {
namespace {

void check_recordings(const TwinOptions& options) {
  if (!options.pcap.empty()) os::GrowingFile::check(options.pcap, "capture");
  if (!options.trace.empty()) os::GrowingFile::check(options.trace, "trace");
  if (!options.pcap.empty() && os::is_same_file(options.pcap, options.trace))
    throw Error(options.pcap + " cannot hold both the capture and the trace");
}

}  // namespace

Sm parse_sm(std::string_view name) {
  if (name == "builtin") return Sm::builtin;
  if (name == "opensm") return Sm::opensm;
  if (name == "none") return Sm::none;
  throw Error(fmt::format(R"(no subnet manager "{}"; choose builtin, opensm or none)", name));
}

std::filesystem::path find_shim(const std::filesystem::path& installed_file) {
  auto shim = canonical(installed_file).parent_path().parent_path() / IBTWIN_SHIM;
  if (!exists(shim)) {
    throw Error(fmt::format("{} is missing; move ibtwin's bin and lib folders only together",
                            shim.string()));
  }
  return shim;
}

struct Twin::Parts final : control::AttachedPrograms {
  Parts(topology::Topology topology, const TwinOptions& options)
      : simulation(std::move(topology), options.seed),
        listener(options.socket.empty() ? directory.path() / "socket"
                                        : std::filesystem::absolute(options.socket)),
        clock(options.shares_clock ? std::make_unique<SharedClock>(directory.path() / "clock")
                                   : nullptr),
        client{
            .shim = options.shim, .socket = listener.path(), .clock = clock ? clock->file() : ""},
        managers(simulation, options.pace, client, directory.path()),
        control(simulation, options.pace, managers, *this) {
    simulation.kernel.machine = this_machine();
    sessions.control = [this](std::string_view request) { return control.respond(request); };
    simulation.cabling.on_devices_changed = [this](HostId host) { sessions.refresh(host); };
    server.emplace(simulation.fabric, sessions, listener, options.pace, options.on_failure);
    managers.default_command = options.opensm;
    if (clock) clock->start(*server, simulation.fabric.clock());
  }

  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() override {
    if (clock) clock->stop();
  }

  bool allow_clock_jump(fabric::Time span) override {
    if (clock) clock->allow(simulation.fabric.clock().now() + span);
    return clock != nullptr;
  }

  [[nodiscard]] std::filesystem::path clock_file() const override { return client.clock; }

  [[nodiscard]] std::vector<Program> list() const override {
    std::vector<Program> programs;
    for (const auto& [pid, each] : transport::clients_of(listener.path()))
      programs.push_back({pid, each.program, each.host});
    return programs;
  }

  simulation::Simulation simulation;
  os::PrivateDirectory directory;
  transport::Listener listener;
  transport::Sessions sessions{simulation.kernel, simulation.names, directory.path() / "trees"};
  std::unique_ptr<SharedClock> clock;
  ClientEnvironment client;
  Managers managers;
  control::Control control;
  std::optional<Server> server;
};

Twin::Twin(topology::Topology topology, const TwinOptions& options) {
  if (options.sm != Sm::none) check_lids_suffice(topology);
  // Before the fabric has descriptors of its own, which /dev/fd/N would name.
  check_recordings(options);
  parts_ = std::make_unique<Parts>(std::move(topology), options);
  // OpenSM dies with the thread that starts it, so that must be the fabric's.
  with([&](simulation::Simulation& simulation, Managers& managers) {
    control::Control& control = parts_->control;
    if (options.needed_host) static_cast<void>(simulation.names.host(*options.needed_host));
    run_do_lines(control, simulation);
    // It may fail to start. Its first MAD is served only after this work, so the files miss none.
    if (options.sm == Sm::opensm) managers.start(std::nullopt, {});
    if (!options.pcap.empty()) control.run("capture-start", {{"file", options.pcap}});
    if (!options.trace.empty()) control.run("trace-start", {{"file", options.trace}});
    if (options.skip_timeouts) control.run("skip-timeouts");
    if (options.sm == Sm::builtin) simulation.start_manager();
  });
}

Twin::~Twin() = default;

const std::string& Twin::socket_path() const { return parts_->listener.path(); }

void Twin::with(const std::function<void(simulation::Simulation&, Managers&)>& work) {
  parts_->server->call([&] { work(parts_->simulation, parts_->managers); });
}

void Twin::post(std::function<void(Managers&)> work) {
  parts_->server->post([parts = parts_.get(), work = std::move(work)] { work(parts->managers); });
}

ClientEnvironment Twin::client(const std::string& host) {
  parts_->server->call([&] { static_cast<void>(parts_->simulation.names.host(host)); });
  return {.shim = parts_->client.shim,
          .socket = socket_path(),
          .host = host,
          .clock = parts_->client.clock};
}

void Twin::prepare_default_host() {
  parts_->server->call([&] {
    try {
      parts_->sessions.trees().root(parts_->simulation.hosts.find(""));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The first program on that host tries again, and is told what is wrong.
    }
  });
}

bool Twin::is_ready() {
  bool ready = false;
  parts_->server->call([&] {
    ready = parts_->managers.are_ready();
    // OpenSM may be waiting for a timeout.
    parts_->allow_clock_jump(std::chrono::milliseconds(ready ? 0 : 200));
  });
  return ready;
}

void Twin::await_crashes() {
  using namespace std::chrono_literals;
  using Activity = Managers::Activity;
  for (const auto start = std::chrono::steady_clock::now();; std::this_thread::sleep_for(2ms)) {
    Activity activity{};
    parts_->server->call([&] { activity = parts_->managers.activity(); });
    // One that is merely busy may stay so for ever.
    const auto patience = activity == Activity::reporting ? 30s : 500ms;
    if (activity == Activity::none || std::chrono::steady_clock::now() - start > patience) return;
  }
}

std::vector<std::string> Twin::take_crash_messages() {
  await_crashes();
  std::vector<std::string> messages;
  parts_->server->call([&] { messages = parts_->managers.take_crash_messages(); });
  return Json::parse(to_text(messages));
}

SharedClock* Twin::shared_clock() { return parts_->clock.get(); }

std::string Twin::respond(std::string_view request) {
  std::string response;
  parts_->server->call([&] { response = parts_->control.respond(request); });
  return response;
}

}  // namespace ibtwin::twin
