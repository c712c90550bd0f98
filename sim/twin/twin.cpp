#include "sim/twin/twin.hpp"

#include <fmt/core.h>

#include "sim/control/control.hpp"
#include "sim/control/ibsim/console.hpp"
#include "sim/control/managers.hpp"
#include "sim/control/saved_faults.hpp"
#include "sim/os/private_directory.hpp"
#include "sim/simulation/snapshot.hpp"
#include "sim/transport/session.hpp"

namespace ibtwin::twin {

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

struct Twin::Parts {
  Parts(topology::Topology topology, const TwinOptions& options)
      : simulation(std::move(topology)),
        saved(simulation::is_snapshot(simulation.topology)
                  ? simulation::restore_snapshot(simulation.fabric, simulation.topology)
                  : simulation::SnapshotExtras()),
        listener(options.socket.empty() ? directory.path() / "socket"
                                        : std::filesystem::absolute(options.socket)),
        control(simulation, sessions,
                {.shim = options.shim,
                 .socket = listener.path(),
                 .directory = directory.path(),
                 .seed = options.seed.value_or(saved.seed),
                 .pace = options.pace}) {
    sessions.control = [this](std::string_view request) { return control.respond(request); };
    server.emplace(simulation.fabric, sessions, listener, options.pace);
  }

  simulation::Simulation simulation;
  simulation::SnapshotExtras saved;
  os::PrivateDirectory directory;
  transport::Listener listener;
  transport::Sessions sessions{simulation.kernel, directory.path() / "trees"};
  control::Control control;
  std::optional<Server> server;
};

Twin::Twin(topology::Topology topology, const TwinOptions& options)
    : parts_(std::make_unique<Parts>(std::move(topology), options)) {
  // OpenSM dies with the thread that starts it, so that must be the fabric's.
  with([&](control::Control& control) {
    control::restore_faults(control, parts_->saved.faults);
    control::run_do_lines(control);
    for (const std::string& request : options.first_requests) control.insist(request);
    if (options.sm == Sm::builtin) control.simulation.start_manager();
    if (options.sm == Sm::opensm) control.part<control::Managers>().start_in_every_subnet({});
  });
}

Twin::~Twin() = default;

const std::string& Twin::socket_path() const { return parts_->listener.path(); }

void Twin::with(const std::function<void(control::Control&)>& work) {
  parts_->server->call([&] { work(parts_->control); });
}

os::ClientEnvironment Twin::client(const std::string& host) {
  with([&](control::Control& control) { static_cast<void>(control.simulation.hosts.find(host)); });
  return {.shim = parts_->control.setting.shim, .socket = socket_path(), .host = host};
}

void Twin::prepare_default_host() {
  with([](control::Control& control) {
    try {
      control.sessions.trees().root(control.simulation.hosts.find(""));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The first program on that host tries again, and is told what is wrong.
    }
  });
}

bool Twin::is_ready() {
  bool ready = false;
  with([&](control::Control& control) { ready = control.part<control::Managers>().are_ready(); });
  return ready;
}

std::string Twin::respond(std::string_view request) {
  std::string response;
  with([&](control::Control& control) { response = control.respond(request); });
  return response;
}

}  // namespace ibtwin::twin
