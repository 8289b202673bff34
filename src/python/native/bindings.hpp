#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "python/native/conversions.hpp"
#include "python/native/operation.hpp"
#include "sealbus/sealbus.hpp"

namespace sealbus::python {

void bind_operations(py::module_& module);
void bind_messages(py::module_& module);
void bind_reader(py::module_& module);
void bind_agent(py::module_& module);

/// Its result is the Reader, which keeps the client alive.
std::shared_ptr<Operation> subscribe(const std::shared_ptr<Client>& client, const std::string& pattern,
                                     const SubscribeOptions& options);

}  // namespace sealbus::python
