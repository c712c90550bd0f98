// How each generator lays out its switches and cables. generators.cpp lists their parameters.
#pragma once

#include <map>
#include <string_view>

#include "sim/topology/generators/plan.hpp"

namespace ibtwin::topology::shapes {

/// Every parameter of the generator, each within its range.
using Values = std::map<std::string_view, std::uint64_t>;

void fat_tree(Plan& plan, const Values& values);
void fat_tree3(Plan& plan, const Values& values);
void torus(Plan& plan, const Values& values);
void mesh(Plan& plan, const Values& values);
void ring(Plan& plan, const Values& values);
void hypercube(Plan& plan, const Values& values);
void dragonfly(Plan& plan, const Values& values);
void dragonfly_plus(Plan& plan, const Values& values);
void random_graph(Plan& plan, const Values& values);
void back_to_back(Plan& plan, const Values& values);

}  // namespace ibtwin::topology::shapes
