// The client's calls. Each that may wait returns an Operation, so one binding serves both Python APIs.
#include <nlohmann/json.hpp>

#include "base/codes.hpp"
#include "python/native/bindings.hpp"
#include "python/native/reset_relay.hpp"
#include "sealbus/enrol.hpp"

namespace sealbus::python {
namespace {

class Agent {
 public:
  explicit Agent(Client client) : client_(share(std::make_unique<Client>(std::move(client)))) {}

  [[nodiscard]] const std::shared_ptr<Client>& client() const {
    birthplace_.require();
    return client_;
  }

  /// An operation that calls `function` with the client.
  template <typename Function>
  [[nodiscard]] std::shared_ptr<Operation> run(Function function) const {
    return operation([client = client(), function = std::move(function)] { return function(*client); });
  }

  [[nodiscard]] std::shared_ptr<Operation> close(double timeout) const {
    if (!birthplace_.is_here()) return operation([] {});
    return run([timeout = duration_of(timeout)](Client& client) { client.close(timeout); });
  }

 private:
  Birthplace birthplace_;
  std::shared_ptr<Client> client_;
};

struct Pending {
  PendingReceipt receipt;
  Birthplace birthplace;
};

std::shared_ptr<Operation> connect(const std::string& key_file, const std::string& address, double patience) {
  return begin([key_file, options = ConnectOptions{address, duration_of(patience)}](
                   Operation& /*operation*/) -> Operation::Value {
    return [made = std::make_shared<Client>(key_file, options)] { return py::cast(Agent(std::move(*made))); };
  });
}

/// Binds a function that takes a client, a destination, a payload and options.
template <typename Destination, typename Send>
auto sender(Send send) {
  return [send](const Agent& agent, const Destination& destination, py::handle payload,
                const py::dict& keywords) {
    return agent.run([send, destination, bytes = std::string(Bytes(payload).view()),
                      options = send_options_of(keywords)](Client& client) {
      return std::invoke(send, client, destination, bytes, options);
    });
  };
}

Pending enqueue(Client& client, std::string_view topic, std::string_view payload,
                const SendOptions& options) {
  return {client.publish_async(topic, payload, options)};
}

/// The quick way: no copy, no fiber, and the GIL stays. Empty, with nothing sent, if there is no room.
std::optional<Pending> try_enqueue(const Agent& agent, py::handle topic, py::handle payload,
                                   const py::dict& keywords) {
  auto options = send_options_of(keywords);
  options.timeout = Duration::zero();
  try {
    return enqueue(*agent.client(), Bytes(topic).view(), Bytes(payload).view(), options);
  } catch (const Error& error) {
    if (code::timed_out != error.code()) throw;
    return std::nullopt;
  }
}

std::shared_ptr<Operation> call(const Agent& agent, const std::string& tool, py::handle arguments,
                                const py::dict& keywords) {
  return begin([client = agent.client(), tool, json = std::string(Bytes(arguments).view()),
                options = send_options_of(keywords)](Operation& self) mutable -> Operation::Value {
    options.on_hold = [&self](const Error& held) { self.tell([held] { return to_exception(held); }); };
    return [result = client->call(tool, json, options)]() mutable { return py::cast(std::move(result)); };
  });
}

std::shared_ptr<Operation> serve(const Agent& agent, const std::string& tool) {
  return begin([client = agent.client(), tool](Operation& self) -> Operation::Value {
    const auto handler = [&self](const Command& command) {
      return self.tell([&command] { return py::cast(command, py::return_value_policy::copy); });
    };
    try {
      client->execute(tool, handler, self.stop_token());
    } catch (const Error& error) {
      if (code::closed != error.code()) throw;
    }
    return [] { return py::none(); };
  });
}

/// Python answers each message with its tags, as a JSON list.
std::shared_ptr<Operation> screen(const Agent& agent, const std::string& pattern) {
  return begin([client = agent.client(), pattern](Operation& self) -> Operation::Value {
    const auto handler = [&self](const Message& message) {
      const auto answer = self.tell([&message] { return py::cast(message, py::return_value_policy::copy); });
      if (!answer || answer->failed) throw std::runtime_error("Python gave no verdict.");
      return nlohmann::json::parse(answer->payload).get<std::vector<std::string>>();
    };
    try {
      client->screen(pattern, handler, self.stop_token());
    } catch (const Error& error) {
      if (code::closed != error.code()) throw;
    }
    return [] { return py::none(); };
  });
}

void bind_tools(py::class_<Agent>& agent) {
  agent.def("call", call)
      .def("serve", serve)
      .def("collect",
           [](const Agent& self, std::uint64_t id, double timeout) {
             return self.run([id, timeout = duration_of(timeout)](Client& client) {
               return client.collect(Id{id}, {.timeout = timeout});
             });
           })
      .def("withdraw",
           [](const Agent& self, std::uint64_t id) {
             return self.run([id](Client& client) { client.withdraw(Id{id}); });
           })
      .def("tools", [](const Agent& self, std::optional<std::uint64_t> session, const std::string& scope) {
        return self.run([session = Id{session.value_or(0)}, scope](Client& client) {
          return client.tools(session, scope);
        });
      });
}

void bind_messaging(py::class_<Agent>& agent) {
  agent.def("publish", sender<std::string>(&Client::publish))
      .def("enqueue", sender<std::string>(enqueue))
      .def("try_enqueue", try_enqueue)
      .def("receipt",
           [](const Agent& self, const Pending& pending, double timeout) {
             pending.birthplace.require();
             return self.run([pending, timeout = duration_of(timeout)](Client& /*client*/) {
               return pending.receipt.get(timeout);
             });
           })
      .def("flush",
           [](const Agent& self, double timeout) {
             return self.run([timeout = duration_of(timeout)](Client& client) { client.flush(timeout); });
           })
      .def("request", sender<std::string>(&Client::request))
      .def("reply", sender<Ref>(&Client::reply))
      .def("screen", screen)
      .def(
          "subscribe",
          [](const Agent& self, const std::string& pattern, const std::string& group,
             std::optional<std::uint64_t> start, std::optional<std::uint64_t> limit, bool manual_ack,
             std::optional<double> ack_wait) {
            SubscribeOptions options{.group = group, .limit = limit, .manual_ack = manual_ack};
            if (start) options.from = Id{*start};
            if (ack_wait) options.ack_wait = duration_of(*ack_wait);
            return subscribe(self.client(), pattern, options);
          },
          py::arg("pattern"), py::kw_only(), py::arg("group") = "", py::arg("start") = py::none(),
          py::arg("limit") = py::none(), py::arg("manual_ack") = false, py::arg("ack_wait") = py::none());
}

void bind_orders(py::class_<Agent>& agent) {
  agent
      .def(
          "open_session",
          [](const Agent& self, std::optional<double> ttl, std::optional<std::uint32_t> max_commands,
             const std::string& scope, std::optional<std::uint64_t> parent) {
            SessionOptions options{
                .max_commands = max_commands, .scope = scope, .parent = Id{parent.value_or(0)}};
            if (ttl) options.ttl = duration_of(*ttl);
            return self.run([options](Client& client) {
              return static_cast<std::uint64_t>(client.open_session(options));
            });
          },
          py::kw_only(), py::arg("ttl") = py::none(), py::arg("max_commands") = py::none(),
          py::arg("scope") = "", py::arg("parent") = py::none())
      .def("close_session",
           [](const Agent& self, std::uint64_t id) {
             return self.run([id](Client& client) { client.close_session(Id{id}); });
           })
      .def("holds", [](const Agent& self) { return self.run([](Client& client) { return client.holds(); }); })
      .def("approve",
           [](const Agent& self, const Ref& command) {
             return self.run([command](Client& client) { client.approve(command); });
           })
      .def("reject",
           [](const Agent& self, const Ref& command) {
             return self.run([command](Client& client) { client.reject(command); });
           })
      .def("may_follow",
           [](const Agent& self, const Command& command, const std::string& url) {
             return self.run([command, url](Client& client) { return client.may_follow(command, url); });
           })
      .def("on_reset",
           [](const Agent& self, const std::shared_ptr<ResetRelay>& relay) {
             return self.run([relay](Client& client) { client.on_reset([relay] { relay->ask(); }); });
           })
      .def("lookup",
           [](const Agent& self, std::uint64_t id) {
             return self.run([id](Client& client) { return client.lookup(Id{id}); });
           })
      .def("control",
           [](const Agent& self, const std::string& verb, const std::string& arguments, double timeout) {
             return self.run([verb, arguments, timeout = duration_of(timeout)](Client& client) {
               return client.control(verb, arguments, timeout);
             });
           });
}

}  // namespace

void bind_agent(py::module_& module) {
  py::class_<Pending>(module, "PendingReceipt").def("poll", [](const Pending& self) {
    self.birthplace.require();
    return self.receipt.ready() ? std::optional(self.receipt.get()) : std::nullopt;
  });

  py::class_<ResetRelay, std::shared_ptr<ResetRelay>>(module, "ResetRelay")
      .def(py::init<>())
      .def("wait", &ResetRelay::wait)
      .def("answer", &ResetRelay::answer)
      .def("close", &ResetRelay::close);

  py::class_<Agent> agent(module, "Agent");
  agent.def_property_readonly("name", [](const Agent& self) { return self.client()->name(); })
      .def("close", &Agent::close);
  bind_tools(agent);
  bind_messaging(agent);
  bind_orders(agent);
  module.def("connect", connect);
  module.def("enrol", [](const std::string& token, const std::string& key_file, const std::string& address,
                         double patience) {
    return operation([=, options = ConnectOptions{address, duration_of(patience)}] {
      return enrol(token, key_file, options);
    });
  });
}

}  // namespace sealbus::python
