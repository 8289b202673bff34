#include "python/native/bindings.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace sealbus;
  using namespace sealbus::python;

  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      const auto exception = to_exception(error);
      PyErr_SetObject(py::type::of(exception).ptr(), exception.ptr());
    }
  });

  module.attr("VERSION") = SEALBUS_VERSION;
  module.attr("FROM_START") = to_number(from_start);
  module.attr("HOLDS_PATTERN") = to_text(holds_pattern);
  bind_operations(module);
  bind_messages(module);
  bind_reader(module);
  bind_agent(module);
}
