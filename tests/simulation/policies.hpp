#pragma once

#include <string>

#include "simulation/dice.hpp"

namespace sealbus::simulation {

/// Every grant that the cast needs, and no retention.
std::string usual_policy();
/// With some grants, acceptances and approvals taken away or added.
std::string draw_policy(Dice& dice);
/// A more generous policy that ends in a mistake.
std::string draw_broken_policy(Dice& dice);

}  // namespace sealbus::simulation
