#pragma once

#include <pybind11/pybind11.h>

#include "sealbus/options.hpp"

namespace sealbus::python {

namespace py = pybind11;

/// The bytes of a str, as UTF-8, or of anything like bytes. It must not outlive the object.
class Bytes {
 public:
  explicit Bytes(py::handle object);
  Bytes(const Bytes&) = delete;
  ~Bytes();

  [[nodiscard]] std::string_view view() const { return view_; }

 private:
  Py_buffer buffer_{};
  std::string_view view_;
};

/// What is not UTF-8 becomes U+FFFD.
py::object to_text(std::string_view text);
/// None for Id::none.
py::object to_number(Id id);
py::object to_datetime(Time time);
py::object to_exception(const Error& error);

template <typename Item, typename Convert>
py::tuple to_tuple(const std::vector<Item>& items, Convert convert) {
  py::tuple tuple(items.size());
  for (std::size_t index = 0; index < items.size(); ++index) {
    PyTuple_SET_ITEM(tuple.ptr(), index, convert(items[index]).release().ptr());
  }
  return tuple;
}

Duration duration_of(double seconds);
/// Looks only at the keywords that were given. One that is None keeps its default.
SendOptions send_options_of(const py::dict& keywords);

}  // namespace sealbus::python
