#include "base/codes.hpp"
#include "python/native/bindings.hpp"

namespace sealbus::python {
namespace {

/// A subscription. Python takes each message out of `unread` as its very last step, so one that an interrupt
/// overtakes stays there and is not acknowledged.
class Reader {
 public:
  Reader(std::shared_ptr<Client> client, Subscription subscription)
      : client_(std::move(client)),
        subscription_(share<Subscription>(std::make_unique<Subscription>(std::move(subscription)),
                                          [](Subscription& dropped) { dropped.abandon(); })) {}

  [[nodiscard]] const py::list& unread() const { return unread_; }

  /// Takes a message that has arrived already, without letting go of the GIL.
  void poll() { keep(next(Duration::zero())); }

  /// Its result is whether a message came.
  static std::shared_ptr<Operation> wait(const std::shared_ptr<Reader>& self, std::optional<double> seconds) {
    const auto timeout = seconds ? std::optional(duration_of(*seconds)) : std::nullopt;
    return begin([self, timeout](Operation& /*operation*/) -> Operation::Value {
      return [reader = self.get(), message = self->next(timeout)]() mutable {
        return py::bool_(reader->keep(std::move(message)));
      };
    });
  }

  void ack(const Ref& message) { subscription().ack(message); }
  void retry(const Ref& message) { subscription().retry(message); }

  std::shared_ptr<Operation> close(bool succeeded) {
    if (!birthplace_.is_here()) return operation([] {});
    while (!unread_.empty()) retry(unread_.attr("pop")().cast<Ref>());
    return operation([subscription = subscription_, succeeded] {
      succeeded ? subscription->close() : subscription->abandon();
    });
  }

 private:
  Subscription& subscription() {
    birthplace_.require();
    return *subscription_;
  }

  /// Closing the client ends its loops as closing the subscription would.
  std::optional<Message> next(std::optional<Duration> timeout) {
    try {
      return subscription().next(timeout);
    } catch (const Error& error) {
      if (code::closed != error.code()) throw;
      return std::nullopt;
    }
  }

  bool keep(std::optional<Message> message) {
    if (!message) return false;
    unread_.append(py::cast(std::move(*message)));
    return true;
  }

  Birthplace birthplace_;
  std::shared_ptr<Client> client_;
  std::shared_ptr<Subscription> subscription_;
  py::list unread_;
};

}  // namespace

std::shared_ptr<Operation> subscribe(const std::shared_ptr<Client>& client, const std::string& pattern,
                                     const SubscribeOptions& options) {
  return begin([=](Operation& /*operation*/) -> Operation::Value {
    return [client, made = std::make_shared<Subscription>(client->subscribe(pattern, options))] {
      return py::cast(std::make_shared<Reader>(client, std::move(*made)));
    };
  });
}

void bind_reader(py::module_& module) {
  py::class_<Reader, std::shared_ptr<Reader>>(module, "Reader")
      .def_property_readonly("unread", &Reader::unread)
      .def("poll", &Reader::poll)
      .def("wait", &Reader::wait)
      .def("ack", &Reader::ack)
      .def("retry", &Reader::retry)
      .def("close", &Reader::close);
}

}  // namespace sealbus::python
