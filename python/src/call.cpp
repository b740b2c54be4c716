// In the wheel we have a C++ runtime of our own, and nanobind's backend has the system's. So errors cross
// between the two as Python's, and not as C++ exceptions.
#include "call.h"

#include <exception>
#include <new>
#include <optional>

namespace onnxsplit::python {
namespace {

/// Unwinds the library, which cleans up on the way.
struct Cancelled : std::exception {};

/// Names in a model need not be UTF-8.
nb::bytes as_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// Passes what the library says on to Python, and keeps what Python raises in return. Python runs its signal
/// handlers in any call, so that is also how Ctrl-C arrives.
class Relay {
 public:
  explicit Relay(nb::handle listener) : listener_(listener) {}

  Observer observer() {
    const auto teller = [this](const char* method) {
      return [this, method](const std::string& text) {
        const nb::gil_scoped_acquire gil;
        tell(method, nb::make_tuple(as_bytes(text)));
      };
    };
    const auto progress = [this](std::uint64_t done, std::uint64_t total) {
      const nb::gil_scoped_acquire gil;
      tell("progress", nb::make_tuple(done, total));
    };
    return {.warning = teller("warning"),
            .detail = teller("detail"),
            .progress = progress,
            .note = teller("note")};
  }

  /// Sets the Python error: what a callback raised, or else one of this kind.
  void raise(const char* kind, const std::string& message) {
    if (raised_) return raised_->restore();
    const nb::object never = invoke("fail", nb::make_tuple(kind, as_bytes(message)));
  }

 private:
  nb::object invoke(const char* method, const nb::tuple& arguments) const {
    const nb::object bound = listener_.attr(method);
    return nb::steal(PyObject_CallObject(bound.ptr(), arguments.ptr()));
  }

  void tell(const char* method, const nb::tuple& arguments) {
    if (!raised_ && !invoke(method, arguments).is_valid()) raised_.emplace();
    if (raised_) throw Cancelled();
  }

  nb::handle listener_;
  std::optional<nb::python_error> raised_;
};

std::string run_without_gil(const Work& work, const Observer& observer) {
  const nb::gil_scoped_release released;
  return work(observer);
}

}  // namespace

nb::object call(Command command, const nb::dict& arguments, const nb::object& listener) {
  Relay relay(listener);
  try {
    return as_bytes(run_without_gil(command(Arguments(arguments)), relay.observer()));
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const UsageError& error) {
    relay.raise("UsageError", error.what());
  } catch (const ModelError& error) {
    relay.raise("ModelError", error.what());
  } catch (const PlanError& error) {
    relay.raise("PlanError", error.what());
  } catch (const FileError& error) {
    relay.raise("FileError", error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    relay.raise("Error", error.what());
  }
  return {};
}

}  // namespace onnxsplit::python
