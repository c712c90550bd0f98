// ibtwin._core, a private module with what the Python package cannot do through commands.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "sim/arguments/arguments.hpp"
#include "sim/inspect/pictures/drawing.hpp"
#include "sim/inspect/pictures/report_page.hpp"
#include "sim/os/output_file.hpp"
#include "sim/topology/checks/results.hpp"
#include "sim/topology/device_model.hpp"
#include "sim/topology/formats/writers.hpp"
#include "sim/topology/generators/generators.hpp"
#include "sim/topology/info.hpp"
#include "sim/transport/remote.hpp"
#include "sim/twin/load_topology.hpp"
#include "sim/twin/twin.hpp"

namespace ibtwin {
namespace {

namespace py = pybind11;
using topology::Topology;

const Topology& filled(const Topology& topology) {
  if (topology.node_count() == 0) throw Error("the topology has no nodes");
  return topology;  // NOLINT(*-const-ref-from-parameter): Python owns every argument.
}

/// Any Python thread may use or close it, with the GIL released.
class Running {
 public:
  Running(const Topology& topology, const twin::TwinOptions& options) {
    Topology copy = filled(topology);
    const py::gil_scoped_release released;
    twin_ = std::make_unique<twin::Twin>(std::move(copy), options);
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { close(); }

  template <class Work>
  auto use(Work work) {
    if (getpid() != owner_)
      throw Error("the fabric belongs to the parent process; use Fabric.attach");
    const std::scoped_lock lock(mutex_);
    if (!twin_) throw Error("the fabric is closed");
    return work(*twin_);
  }

  void close() {
    // A forked child lacks the fabric's thread, and must not remove its parent's files.
    if (getpid() != owner_) {
      [[maybe_unused]] const twin::Twin* abandoned = twin_.release();
      return;
    }
    const std::scoped_lock lock(mutex_);
    twin_.reset();
  }

 private:
  pid_t owner_ = getpid();
  std::mutex mutex_;
  std::unique_ptr<twin::Twin> twin_;
};

topology::Node checked_node(NodeType type, std::string name, long ports, const std::string& rate,
                            long device_id) {
  const auto parsed = parse_rate(rate);
  if (!parsed) throw Error("the rate must be a width and a speed, as in 4xEDR, not " + rate);
  if (ports < 1 || ports > max_ports)
    throw Error("a node has 1 to 254 ports, not " + std::to_string(ports));
  if (device_id < 0 || device_id > UINT16_MAX) throw Error("a device id has 16 bits");
  topology::Node node = topology::make_node(type, std::move(name), ports, *parsed);
  node.device_id = static_cast<std::uint16_t>(device_id);
  return node;
}

void add_node(Topology& topology, unsigned type, std::string name, long ports,
              const std::string& rate, long device_id) {
  topology.add_with_default_guids(
      checked_node(static_cast<NodeType>(type), std::move(name), ports, rate, device_id));
}

void add_adapter(Topology& topology, std::string name, long ports, const std::string& rate,
                 long device_id, const std::optional<std::string>& firmware,
                 const std::optional<std::string>& board_id, std::optional<long> numa_node,
                 std::string device_name, long vfs) {
  if (numa_node && (*numa_node < 0 || *numa_node > topology::max_numa_node))
    throw Error("a NUMA node's number is from 0 to " + std::to_string(topology::max_numa_node));
  if (vfs < 0 || std::cmp_greater(vfs, topology::max_virtual_functions)) {
    throw Error("an adapter has 0 to " + std::to_string(topology::max_virtual_functions) +
                " virtual functions");
  }
  topology::Node node = checked_node(NodeType::adapter, std::move(name), ports, rate, device_id);
  if (firmware || board_id) node.firmware = changed_firmware(node, firmware, board_id);
  node.numa_node = numa_node;
  node.device_name = std::move(device_name);
  // A model without SR-IOV is refused before the node is added, but the functions' GUIDs are made
  // from the node's, which it gets only then.
  node.virtual_functions.resize(vfs);
  const NodeId id = topology.add_with_default_guids(node);
  node = topology.node(id);
  node.virtual_functions.clear();
  set_virtual_function_count(node, vfs);
  topology.configure(id, node);
}

/// Port 0 asks for the first free one.
topology::End end_of(const Topology& topology, const std::string& name, long port,
                     std::optional<topology::End> taken = {}) {
  // An id needs no index of names, whose making would slow the building of a large topology.
  auto node = topology.find(name);
  if (!node && topology.node_count() == 0) throw Error("no node \"" + name + "\"");
  if (!node) node = topology::Hosts(topology).find_node(name);
  if (port < 0 || port > max_ports)
    throw Error("\"" + name + "\" has no port " + std::to_string(port));
  if (port > 0) return {*node, port_number(port)};
  for (unsigned number = 1; number <= topology.node(*node).port_count(); ++number) {
    const topology::End end{*node, port_number(number)};
    if (!topology.peer(end) && end != taken) return end;
  }
  throw Error("\"" + name + "\" has no free port");
}

std::string write_as(const Topology& topology, const std::string& format) {
  for (const topology::Writer& writer : topology::writers()) {
    if (writer.name != format) continue;
    if (const std::string lost = writer.left_out(filled(topology)); !lost.empty())
      std::fprintf(stderr, "ibtwin: left out %s\n", lost.c_str());
    return writer.write(topology);
  }
  throw Error("no format \"" + format + "\"; choose ibnetdiscover, net, json, dot or slurm");
}

/// Each of these two also writes the page, unless its path is empty.
std::string diff_of(const Topology& old_topology, const Topology& new_topology,
                    const std::string& page) {
  const topology::NamedTopology old(filled(old_topology));
  const topology::NamedTopology fresh(filled(new_topology));
  const topology::Diff diff = topology::diff(old, fresh);
  const Json result = diff_as_json(diff, old, fresh);
  if (!page.empty())
    os::write_whole_file(page, inspect::diff_report(inspect::scene_of(diff, old, fresh), result));
  return to_text(result);
}

std::string check_of(const Topology& topology, const std::string& page) {
  const Json result = check_as_json(filled(topology), topology::Hosts(topology));
  if (!page.empty()) os::write_whole_file(page, inspect::check_report(topology, result));
  return to_text(result);
}

void bind_topology(py::module_& module) {
  py::class_<Topology>(module, "Topology")
      .def(py::init())
      .def("add", add_node)
      .def("add_adapter", add_adapter)
      .def("connect",
           [](Topology& topology, const std::string& one, long port, const std::string& other,
              long other_port) {
             const topology::End near = end_of(topology, one, port);
             topology.connect(near, end_of(topology, other, other_port, near));
           })
      .def("info",
           [](const Topology& topology) { return topology::info_as_json(filled(topology)); })
      .def("diff", diff_of)
      .def("check", check_of)
      .def("svg",
           [](const Topology& topology) { return py::bytes(inspect::draw_svg(filled(topology))); })
      .def("write", [](const Topology& topology,
                       const std::string& format) { return py::bytes(write_as(topology, format)); })
      .def("save",
           [](const Topology& topology, const std::string& path, const std::string& format) {
             os::write_whole_file(path, write_as(topology, format));
           });
  const py::call_guard<py::gil_scoped_release> released;
  module.def(
      "load",
      [](const std::string& name, const std::string& names, const std::string& tables,
         bool partial) {
        return twin::load_topology(
            {.name = name, .node_name_map = names, .tables = tables, .partial = partial});
      },
      released);
  module.def(
      "generate",
      [](const std::string& name, const topology::Parameters& parameters) {
        return topology::generate(name, parameters);
      },
      released);
  module.attr("DEFAULT_TOPOLOGY") = topology::default_built_in;
}

void bind_twin(py::module_& module) {
  const py::call_guard<py::gil_scoped_release> released;
  py::class_<Running>(module, "Twin")
      .def(py::init([](const Topology& topology, const std::string& command, const std::string& sm,
                       std::optional<std::uint64_t> seed, bool is_manual, const std::string& socket,
                       const std::string& opensm, bool shares_clock) {
        return std::make_unique<Running>(
            topology,
            twin::TwinOptions{.shim = twin::find_shim(command),
                              .sm = twin::parse_sm(sm),
                              .opensm = opensm,
                              .seed = seed,
                              .pace = is_manual ? simulation::Pace::manual : simulation::Pace::real,
                              .shares_clock = shares_clock,
                              .socket = socket});
      }))
      .def(
          "socket",
          [](Running& running) {
            return running.use([](auto& twin) { return twin.socket_path(); });
          },
          released)
      .def(
          "is_ready",
          [](Running& running) { return running.use([](auto& twin) { return twin.is_ready(); }); },
          released)
      .def(
          "respond",
          [](Running& running, const std::string& request) {
            return running.use([&](auto& twin) { return twin.respond(request); });
          },
          released)
      .def(
          "take_crash_messages",
          [](Running& running) {
            return running.use([](auto& twin) { return twin.take_crash_messages(); });
          },
          released)
      .def("close", &Running::close, released);
  module.def(
      "ask",
      [](const std::string& socket, const std::string& request,
         std::optional<std::int64_t> limit_ms) {
        return transport::ask_control(
            socket, request,
            limit_ms ? std::chrono::milliseconds(*limit_ms) : transport::longest_wait);
      },
      released);
}

}  // namespace
}  // namespace ibtwin

PYBIND11_MODULE(_core, module) {
  // A message may quote a file in any encoding, which pybind11's own translation would choke on.
  static const pybind11::handle error =
      pybind11::exception<ibtwin::Error>(module, "Error").release();
  pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const ibtwin::Error& cause) {
      const pybind11::object text =
          pybind11::bytes(cause.what()).attr("decode")("utf-8", "replace");
      PyErr_SetObject(error.ptr(), text.ptr());
    }
  });
  error.attr("__module__") = "ibtwin";
  ibtwin::bind_topology(module);
  ibtwin::bind_twin(module);
}
