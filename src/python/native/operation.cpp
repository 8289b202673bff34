#include "python/native/operation.hpp"

#include <utility>

#include "python/native/bindings.hpp"

namespace sealbus::python {
namespace {

constexpr Duration signal_interval = std::chrono::milliseconds(50);

}  // namespace

bool Operation::block() { return step(true); }

bool Operation::poll(const std::shared_ptr<Watcher>& watcher) {
  watcher_ = watcher;
  return step(false);
}

bool Operation::step(bool may_sleep) {
  birthplace_.require();
  if (has_finished_) return true;
  if (!fiber_) {
    fiber_.emplace([this] {
      try {
        value_ = work_(*this);
      } catch (const std::exception&) {
        error_ = std::current_exception();
      }
    });
  }
  event_ = nullptr;
  const auto resume = [this] {
    const InCharge in_charge(this);
    has_finished_ = fiber_->resume();
  };
  may_sleep ? without_gil(resume) : resume();
  if (!has_finished_) return false;
  fiber_.reset();
  if (value_) result_ = std::exchange(value_, nullptr)();
  return true;
}

py::object Operation::take_event() { return event_ ? std::exchange(event_, nullptr)() : py::none(); }

py::object Operation::result() const {
  if (error_) std::rethrow_exception(error_);
  if (!result_) throw client::cancelled_error();
  return result_;
}

void Operation::cancel() {
  is_cancelled_ = true;
  if (fiber_ && !is_inherited()) step(true);
  has_finished_ = true;
}

void Operation::wind_down() {
  if (!is_inherited()) stop_.request_stop();
}

std::optional<ToolOutcome> Operation::tell(Value event) {
  event_ = std::move(event);
  pause();
  return std::exchange(answer_, std::nullopt);
}

void Operation::pause() {
  if (!is_cancelled_ && fiber_) fiber_->pause();
}

bool Operation::wait(client::Connection& connection, client::Connection::Lock& lock, client::Instant deadline,
                     const std::function<bool()>& is_done) {
  while (!is_cancelled_) {
    const auto until = watcher_ ? client::Instant() : std::min(deadline, client::after(signal_interval));
    if (connection.block(lock, until, is_done)) return true;
    if (client::Clock::now() >= deadline) return false;
    if (watcher_) watcher_->watch(connection, token_, deadline, is_done);
    lock.unlock();
    pause();
    lock.lock();
    if (watcher_) watcher_->forget(token_);
  }
  throw client::cancelled_error();
}

std::shared_ptr<Operation> begin(Operation::Work work) {
  return {new Operation(std::move(work)), [](Operation* dropped) {
            if (dropped->is_inherited()) return;
            dropped->cancel();
            delete dropped;
          }};
}

void bind_operations(py::module_& module) {
  py::class_<Watcher, std::shared_ptr<Watcher>>(module, "Watcher")
      .def(py::init([] { return share(std::make_unique<Watcher>()); }))
      .def("fileno", &Watcher::descriptor)
      .def("take_due", &Watcher::take_due);

  py::class_<Operation, std::shared_ptr<Operation>>(module, "Operation")
      .def("block", &Operation::block)
      .def("poll", &Operation::poll)
      .def_property_readonly("token", &Operation::token)
      .def("take_event", &Operation::take_event)
      .def("answer",
           [](Operation& self, py::handle payload, bool failed, const std::string& media_type) {
             self.answer({std::string(Bytes(payload).view()), failed, media_type});
           })
      .def("result", &Operation::result)
      .def("cancel", &Operation::cancel)
      .def("wind_down", &Operation::wind_down);
}

}  // namespace sealbus::python
