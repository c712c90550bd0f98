#include "sim/control/path_job.hpp"

#include <fmt/format.h>

#include "sim/fabric/packets/route.hpp"
#include "sim/manager/sa/selectors.hpp"

namespace ibtwin::control {

PathJob::PathJob(Simulation& simulation, std::deque<Question> questions, fabric::Time patience,
                 std::function<Json(const std::string&)> result)
    : Timer(simulation.fabric.clock()),
      simulation_(simulation),
      questions_(std::move(questions)),
      total_(questions_.size()),
      patience_(patience),
      result_(std::move(result)) {
  if (!questions_.empty()) start(fabric::Time::zero());
}

void PathJob::on_expiry() {
  try {
    take_step();
  } catch (const Error& error) {
    failure_ = fmt::format("the SA on {} {}", simulation_.names.of(questions_.front().sm_port),
                           error.what());
    questions_.clear();
    asker_.reset();
  }
}

void PathJob::take_step() {
  if (asker_) {
    if (!asker_->has_answer())
      throw Error(fmt::format("has not answered in {} s", seconds_of(patience_)));
    questions_.front().on_answer(asker_->take_paths());
    const fabric::PortId asked = questions_.front().sm_port;
    questions_.pop_front();
    if (questions_.empty() || questions_.front().sm_port != asked) asker_.reset();
    if (questions_.empty()) return;
  }
  // The short rest lets the fabric serve programs between two answers of the built-in SA.
  const auto on_answer = [this] { start(std::chrono::microseconds(100)); };
  if (!asker_) asker_.emplace(simulation_.kernel, questions_.front().sm_port, on_answer);
  start(patience_);
  asker_->ask(questions_.front().asked);
}

Json PathJob::poll(Numbered<PathJob>& jobs, std::uint64_t number, Json meanwhile) {
  auto entry = jobs.by_number.extract(number);
  if (!entry) throw Error(fmt::format("job {} is over, or gave way to newer ones", number));
  const PathJob& job = *entry.mapped();
  if (job.questions_.empty()) return job.result_(job.failure_);
  meanwhile["job"] = number;
  meanwhile["progress"] =
      1 - static_cast<double>(job.questions_.size()) / static_cast<double>(job.total_);
  jobs.by_number.insert(std::move(entry));
  return meanwhile;
}

std::uint64_t PathJob::add(Numbered<PathJob>& jobs, std::shared_ptr<PathJob> job) {
  constexpr std::size_t max_jobs = 64;
  if (jobs.by_number.size() == max_jobs) jobs.by_number.erase(jobs.by_number.begin());
  jobs.by_number[++jobs.last_number] = std::move(job);
  return jobs.last_number;
}

SmPorts::SmPorts(const fabric::Fabric& fabric) : fabric_(fabric) {
  for (unsigned index = 0; index < fabric.node_count(); ++index) {
    for (const fabric::PortId port : fabric[NodeId{index}].ports()) {
      if (fabric[port].shows_sm() && fabric[port].state() == wire::PortState::active)
        ports_.push_back(port);
      if (fabric[NodeId{index}].is_switch()) break;
    }
  }
}

fabric::PortId SmPorts::of(fabric::PortId port) const {
  // Two subnets may have their SMs at the same LID.
  for (const fabric::PortId sm : ports_) {
    if (!fabric_[sm].owns(fabric_[port].info.get(wire::port_info::sm_lid))) continue;
    const fabric::Route::Outcome outcome = follow_route(fabric_, port, sm).outcome;
    if (ports_.size() == 1 || outcome == fabric::Route::Outcome::arrives) return sm;
  }
  return fabric::PortId::none;
}

std::string p_key_text(unsigned partition) { return fmt::format("{:#06x}", partition); }

unsigned mtu_bytes(unsigned code) { return 128U << std::min(code, 5U); }

Json rate_gbps(unsigned code) {
  const unsigned hundreds = manager::speed_of_rate_code(code);
  return hundreds % 10 == 0 ? Json(hundreds / 10) : Json(hundreds / 10.0);
}

}  // namespace ibtwin::control
