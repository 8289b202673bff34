#pragma once

#include "sealbus/client.hpp"
#include "sealbus/prompt.hpp"
