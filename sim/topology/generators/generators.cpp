#include "sim/topology/generators/generators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sim/topology/formats/text/cursor.hpp"
#include "sim/topology/generators/shapes.hpp"

namespace ibtwin::topology {
namespace {

class Catalog {
 public:
  using Shape = void (*)(Plan&, const shapes::Values&);

  std::vector<Generator> generators;
  std::vector<Shape> shapes;

  Catalog() {
    add_trees();
    add_grids();
    add_dragonflies();
    add(shapes::random_graph, "random", "Switches cabled at random, all connected",
        {{"switches", 8, 2, 1'000'000, "Switches"},
         {"degree", 3, 2, max_ports, "The most cables from a switch to others"},
         hosts_per_switch});
    add(shapes::back_to_back, "back-to-back", "Two hosts and no switch",
        {{"links", 1, 1, max_ports, "Ports of each adapter, all cabled"}});
  }

 private:
  // The ranges keep every product of parameters within 64 bits.
  static constexpr std::uint64_t max_side = 10'000;
  static constexpr std::uint64_t max_adapters = 64;
  static constexpr Parameter hosts_per_switch{"hosts_per_switch", 1, 0, max_ports,
                                              "Hosts on each switch"};
  static constexpr Parameter rails{
      "rails", 1, 1, max_adapters,
      "Leaves that share the same hosts, each host having an adapter on each of them"};

  void add(Shape shape, std::string_view name, std::string_view help,
           std::vector<Parameter> parameters) {
    parameters.insert(
        parameters.end(),
        {{"adapters", 1, 1, max_adapters, "Adapters that a host has on each of its switches"},
         {"switch_ports", 0, 0, max_ports, "Ports of every switch; 0 for as many as needed"},
         {"missing", 0, 0, max_total_ports, "Cables between switches to leave out"},
         {"seed", 0, 0, UINT64_MAX, "Decides all that is random"}});
    generators.push_back({name, help, std::move(parameters)});
    shapes.push_back(shape);
  }

  void add_trees() {
    add(shapes::fat_tree, "fat-tree", "Two levels, every leaf cabled to every spine",
        {{"leaves", 4, 1, max_ports, "Leaf switches"},
         {"spines", 2, 0, max_ports, "Spine switches"},
         {"hosts_per_leaf", 8, 0, max_ports, "Hosts on each leaf"},
         {"links", 1, 1, max_ports, "Cables between a leaf and a spine"},
         rails});
    add(shapes::fat_tree3, "fat-tree3", "Three levels of k-port switches, in pods",
        {{"k", 4, 2, max_ports, "Ports of a switch; a pod has k/2 leaves and k/2 spines"},
         {"pods", 0, 0, max_ports, "Pods; 0 for k"},
         {"hosts_per_leaf", 0, 0, max_ports, "Hosts on each leaf; 0 for k/2"},
         rails});
  }

  void add_grids() {
    const std::vector<Parameter> sides{{"x", 4, 1, max_side, "Switches along the first axis"},
                                       {"y", 4, 1, max_side, "Switches along the second axis"},
                                       {"z", 1, 1, max_side, "Switches along the third axis"},
                                       hosts_per_switch};
    add(shapes::torus, "torus", "A grid of up to three dimensions that wraps around", sides);
    add(shapes::mesh, "mesh", "A grid of up to three dimensions", sides);
    add(shapes::ring, "ring", "Switches in a circle",
        {{"switches", 6, 2, 1'000'000, "Switches"}, hosts_per_switch});
    add(shapes::hypercube, "hypercube", "2^dimensions switches",
        {{"dimensions", 3, 1, 20, "Cables from each switch to others"}, hosts_per_switch});
  }

  void add_dragonflies() {
    constexpr Parameter groups{"groups", 5, 1, max_side, "Groups"};
    add(shapes::dragonfly, "dragonfly", "Fully meshed groups, every two of them joined",
        {groups,
         {"switches_per_group", 4, 1, max_ports, "Switches in each group"},
         hosts_per_switch,
         {"global_links", 1, 1, max_side, "Cables between two groups"}});
    add(shapes::dragonfly_plus, "dragonfly-plus",
        "Two-level fat trees, every two of them joined at their spines",
        {groups,
         {"leaves_per_group", 2, 1, max_ports, "Leaves in each group"},
         {"spines_per_group", 2, 1, max_ports, "Spines in each group"},
         {"hosts_per_leaf", 2, 0, max_ports, "Hosts on each leaf"},
         {"global_links", 2, 1, max_side, "Cables between two groups"}});
  }
};

const Catalog& catalog() {
  static const Catalog all;
  return all;
}

std::string plain_name(std::string_view name) {
  std::string plain = lower_case(trim(name));
  std::ranges::replace(plain, '-', '_');
  if (plain.ends_with('+')) plain.replace(plain.size() - 1, 1, "_plus");
  return plain;
}

template <class Named>
std::string list_names(const std::vector<Named>& all) {
  std::string names;
  for (const Named& one : all) names.append(names.empty() ? "" : ", ").append(one.name);
  return names;
}

Rate rate_argument(std::string_view text) {
  if (const auto rate = parse_rate(trim(text))) return *rate;
  if (const auto rate = parse_rate(fmt::format("4x{}", trim(text)))) return *rate;
  throw Error(fmt::format("rate must be a width and a speed, as in 4xEDR, not {}", excerpt(text)));
}

Topology run_generator(std::size_t index, const Parameters& given) {
  const std::vector<Parameter>& known = catalog().generators[index].parameters;
  shapes::Values values;
  for (const Parameter& parameter : known) values[parameter.name] = parameter.default_value;
  Rate rate = default_generated_rate;
  std::set<std::string> seen;
  for (const auto& [spelling, text] : given) {
    const std::string name = plain_name(spelling);
    if (!seen.insert(name).second) throw Error(fmt::format("{} is given twice", name));
    if (name == rate_parameter) {
      rate = rate_argument(text);
      continue;
    }
    const auto parameter = std::ranges::find(known, name, &Parameter::name);
    if (parameter == known.end()) {
      throw Error(fmt::format("no parameter {}; there are {} and rate", excerpt(spelling),
                              list_names(known)));
    }
    if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos) {
      throw Error(fmt::format("{} must be a whole number from {} to {}, not {}", name,
                              parameter->min, parameter->max, excerpt(text)));
    }
    values[parameter->name] = Cursor(text).expect_number(name, parameter->min, parameter->max);
  }
  Plan plan(values.at("seed"));
  catalog().shapes[index](plan, values);
  plan.lose_cables(values.at("missing"));
  return plan.build(rate, static_cast<unsigned>(values.at("switch_ports")));
}

}  // namespace

std::span<const Generator> generators() { return catalog().generators; }

const Generator* find_generator(std::string_view name) {
  for (const Generator& generator : generators()) {
    if (plain_name(generator.name) == plain_name(name)) return &generator;
  }
  return nullptr;
}

Topology generate(std::string_view name, const Parameters& parameters) {
  const Generator* generator = find_generator(name);
  if (generator == nullptr) {
    throw Error(fmt::format("no generator {}; there are {}", excerpt(name),
                            list_names(catalog().generators)));
  }
  try {
    return run_generator(static_cast<std::size_t>(generator - generators().data()), parameters);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", generator->name, error.what()));
  }
}

Parameters parse_parameters(std::string_view text) {
  Parameters parameters;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), item.size() + 1));
    const std::size_t equals = item.find('=');
    if (equals == std::string_view::npos) {
      throw Error(fmt::format("expected NAME=VALUE, found {}", excerpt(item)));
    }
    const std::string_view name = trim(item.substr(0, equals));
    if (!parameters.emplace(name, trim(item.substr(equals + 1))).second) {
      throw Error(fmt::format("{} is given twice", name));
    }
  }
  return parameters;
}

}  // namespace ibtwin::topology
