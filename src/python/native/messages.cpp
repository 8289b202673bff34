// What the bus hands over. A field becomes a Python object only when it is read.
#include <fmt/format.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "python/native/bindings.hpp"

namespace sealbus::python {
namespace {

using namespace pybind11::literals;

template <typename Class, typename Field, typename Convert>
auto field(Field Class::*member, Convert convert) {
  return [member, convert](const Class& self) { return convert(self.*member); };
}

py::tuple to_texts(const std::vector<std::string>& texts) { return to_tuple(texts, to_text); }
py::object to_name(Type type) { return to_text(to_string(type)); }
py::object from_json(const std::string& text) {
  return py::module_::import("json").attr("loads")(py::bytes(text));
}

template <typename Item>
py::tuple to_copies(const std::vector<Item>& items) {
  return to_tuple(items, [](const Item& item) { return py::cast(item, py::return_value_policy::copy); });
}

/// Opening can wait, as it does for a pipe or a network's file system.
int open_descriptor(const Command& command, const std::string& argument, int flags) {
  int descriptor = -1;
  std::exception_ptr error;
  without_gil([&] {
    try {
      const auto file = command.open(argument, flags);
      descriptor = ::fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
      if (descriptor < 0) throw_io_error("open", argument);
    } catch (const std::exception&) {
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
  return descriptor;
}

py::object open_file(const Command& command, const std::string& argument, const std::string& mode,
                     const std::string& encoding) {
  const py::cpp_function opener(
      [&](py::handle /*name*/, int flags) { return open_descriptor(command, argument, flags); });
  const bool is_binary = mode.find('b') != std::string::npos;
  return py::module_::import("io").attr("open")(argument, mode, "opener"_a = opener,
                                                "encoding"_a = is_binary ? py::none() : to_text(encoding));
}

void bind_refs(py::module_& module) {
  py::class_<Ref>(module, "Ref")
      .def_property_readonly("id", field(&Ref::id, to_number))
      .def_property_readonly("session", field(&Ref::session, to_number))
      .def_property_readonly("traceparent", field(&Ref::traceparent, to_text))
      .def_property_readonly("digest",
                             [](const Ref& self) {
                               return py::bytes(reinterpret_cast<const char*>(self.digest.data()),
                                                self.digest.size());
                             })
      .def(
          "__eq__",
          [](const Ref& self, const Ref& other) {
            return self.id == other.id && self.digest == other.digest;
          },
          py::is_operator())
      .def("__hash__", [](const Ref& self) { return raw(self.id); })
      .def("__repr__", [](py::handle self) {
        return py::str("<{} {}>").format(py::type::of(self).attr("__name__"), self.attr("id"));
      });

  py::class_<Receipt, Ref>(module, "Receipt")
      .def_property_readonly("type", field(&Receipt::type, to_name))
      .def_property_readonly("taint", field(&Receipt::taint, to_texts))
      .def_property_readonly("carried", field(&Receipt::carried, to_texts))
      .def_readonly("quarantined", &Receipt::quarantined);
}

void bind_message(py::module_& module) {
  py::class_<Message, Ref>(module, "Message")
      .def_property_readonly("sender", field(&Message::sender, to_text))
      .def_property_readonly("type", field(&Message::type, to_name))
      .def_property_readonly("time", field(&Message::time, to_datetime))
      .def_property_readonly("taint", field(&Message::taint, to_texts))
      .def_readonly("size", &Message::size)
      .def_readonly("expects_reply", &Message::expects_reply)
      .def_readonly("failed", &Message::failed)
      .def_readonly("withheld", &Message::withheld)
      .def_property_readonly("topic", field(&Message::topic, to_text))
      .def_property_readonly("tool", field(&Message::tool, to_text))
      .def_property_readonly("parents", [](const Message& self) { return to_tuple(self.parents, to_number); })
      .def_property_readonly("attachments", field(&Message::attachments, to_copies<Message>))
      .def_property_readonly("source", field(&Message::source, to_text))
      .def_property_readonly("reason", field(&Message::reason, to_text))
      .def_property_readonly(
          "deadline",
          [](const Message& self) { return self.deadline ? to_datetime(*self.deadline) : py::none(); })
      .def_property_readonly("payload", [](const Message& self) { return py::bytes(self.payload); })
      .def_property_readonly("media_type", field(&Message::media_type, to_text))
      .def_property_readonly("text", field(&Message::payload, to_text))
      .def("json", field(&Message::payload, from_json));

  module.def(
      "render_for_prompt", [](const Message& message) { return to_text(render_for_prompt(message)); },
      "message"_a);
}

void bind_commands(py::module_& module) {
  py::class_<PathGrant>(module, "PathGrant")
      .def_property_readonly("argument", field(&PathGrant::argument, to_text))
      .def_property_readonly("path", field(&PathGrant::path, to_text))
      .def_property_readonly("root", field(&PathGrant::root, to_text))
      .def_readonly("is_store_key", &PathGrant::is_store_key);

  py::class_<Command, Message>(module, "Command")
      .def_property_readonly("arguments", field(&Command::arguments, from_json))
      .def_property_readonly("paths", field(&Command::paths, to_copies<PathGrant>))
      .def("open", open_file, "argument"_a, "mode"_a = "rb", "encoding"_a = "utf-8")
      .def("check_paths", &Command::check_paths);

  py::class_<ToolOffer>(module, "ToolOffer")
      .def_property_readonly("name", field(&ToolOffer::name, to_text))
      .def_property_readonly("description", field(&ToolOffer::description, to_text))
      .def_property_readonly("input_schema", field(&ToolOffer::input_schema, from_json));

  py::class_<TagOrigin>(module, "TagOrigin")
      .def_property_readonly("tag", field(&TagOrigin::tag, to_text))
      .def_property_readonly("message", field(&TagOrigin::message, to_number))
      .def_property_readonly("sender", field(&TagOrigin::sender, to_text))
      .def_property_readonly("source", field(&TagOrigin::source, to_text));

  py::class_<Hold>(module, "Hold")
      .def_readonly("command", &Hold::command)
      .def_property_readonly("reason", field(&Hold::reason, to_text))
      .def_property_readonly("rule", field(&Hold::rule, to_text))
      .def_property_readonly("expires", field(&Hold::expires, to_datetime))
      .def_property_readonly("origins", field(&Hold::origins, to_copies<TagOrigin>));
}

}  // namespace

void bind_messages(py::module_& module) {
  bind_refs(module);
  bind_message(module);
  bind_commands(module);
}

}  // namespace sealbus::python
