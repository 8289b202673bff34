#pragma once

#include "sealbus/client.hpp"
#include "sealbus/enrol.hpp"
#include "sealbus/prompt.hpp"
