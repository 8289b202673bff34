#include "python/native/conversions.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/codes.hpp"
#include "base/ids.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::python {
namespace {

py::object checked(PyObject* made) {
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(made);
}

template <typename Item>
std::vector<Item> items_of(py::handle iterable) {
  // A str is an iterable of str, and would give one tag for each letter.
  if (PyUnicode_Check(iterable.ptr())) throw py::cast_error();
  const auto sequence = checked(PySequence_Fast(iterable.ptr(), "parents, attachments and tags are lists"));
  std::vector<Item> items;
  items.reserve(PySequence_Fast_GET_SIZE(sequence.ptr()));
  for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(sequence.ptr()); ++index) {
    items.push_back(py::handle(PySequence_Fast_GET_ITEM(sequence.ptr(), index)).cast<Item>());
  }
  return items;
}

Type type_of(const std::string& name) {
  if (const auto type = parse_type(name)) return *type;
  throw Error(code::invalid_input(fmt::format("\"{}\" is not a type of message.", printable(name)),
                                  "Use agent_result or user_request."));
}

void set_option(SendOptions& options, std::string_view name, py::handle value) {
  const auto set = [&](auto& field, auto convert) {
    if (!value.is_none()) field = convert(value);
  };
  const auto text = [](py::handle given) { return given.cast<std::string>(); };
  if (name == "parents") return set(options.parents, items_of<Ref>);
  if (name == "tags") return set(options.tags, items_of<std::string>);
  if (name == "attachments") return set(options.attachments, items_of<Ref>);
  if (name == "source") return set(options.source, text);
  if (name == "traceparent") return set(options.traceparent, text);
  if (name == "idempotency_key") return set(options.idempotency_key, text);
  if (name == "reason") return set(options.reason, text);
  if (name == "continues_trace")
    return set(options.continues_trace, [](py::handle given) { return given.cast<bool>(); });
  if (name == "type") return set(options.type, [&](py::handle given) { return type_of(text(given)); });
  if (name == "session")
    return set(options.session, [](py::handle given) { return Id{given.cast<std::uint64_t>()}; });
  if (name == "timeout")
    return set(options.timeout, [](py::handle given) { return duration_of(given.cast<double>()); });
  throw py::type_error(fmt::format("unexpected keyword argument '{}'; see sealbus.SendOptions", name));
}

}  // namespace

Bytes::Bytes(py::handle object) {
  if (PyUnicode_Check(object.ptr())) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
    if (text == nullptr) throw py::error_already_set();
    view_ = {text, static_cast<std::size_t>(size)};
    return;
  }
  if (PyObject_CheckBuffer(object.ptr()) == 0) {
    throw py::type_error(fmt::format("expected str or bytes, not {}", Py_TYPE(object.ptr())->tp_name));
  }
  if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_SIMPLE) != 0) throw py::error_already_set();
  view_ = {static_cast<const char*>(buffer_.buf), static_cast<std::size_t>(buffer_.len)};
}

Bytes::~Bytes() { PyBuffer_Release(&buffer_); }

py::object to_text(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

py::object to_number(Id id) { return id == Id::none ? py::object(py::none()) : py::int_(raw(id)); }

py::object to_datetime(Time time) {
  const auto module = py::module_::import("datetime");
  const std::chrono::duration<double> seconds = time.time_since_epoch();
  return module.attr("datetime").attr("fromtimestamp")(seconds.count(), module.attr("UTC"));
}

py::object to_exception(const Error& error) {
  const auto& denial = error.denial();
  const auto kind =
      py::module_::import("sealbus._errors").attr("KINDS")[py::int_(static_cast<int>(error.kind()))];
  return kind(to_text(denial.code), to_text(denial.reason), to_text(denial.remedy), to_text(denial.rule),
              to_number(error.id()));
}

Duration duration_of(double seconds) {
  if (std::isnan(seconds) || seconds < 0) {
    throw Error(code::invalid_input(fmt::format("{} is not a length of time.", seconds),
                                    "Give a number of seconds that is not negative."));
  }
  const auto longest = static_cast<double>(limits::longest_duration.count());
  return Duration(static_cast<Duration::rep>(std::min(std::ceil(1000 * seconds), longest)));
}

SendOptions send_options_of(const py::dict& keywords) {
  SendOptions options;
  for (const auto& [keyword, value] : keywords) {
    const Bytes name(keyword);
    const auto wrong_type = [&] {
      return py::type_error(fmt::format("'{}' has the wrong type; see sealbus.SendOptions", name.view()));
    };
    try {
      set_option(options, name.view(), value);
    } catch (const py::cast_error&) {
      throw wrong_type();
    } catch (const py::reference_cast_error&) {
      throw wrong_type();
    }
  }
  return options;
}

}  // namespace sealbus::python
