#pragma once

#include <functional>
#include <string>

#include "arguments.h"

namespace onnxsplit::python {

/// Runs without the GIL, and returns the result as JSON.
using Work = std::function<std::string(const Observer&)>;

/// Reads a command's arguments, with the GIL.
using Command = Work (*)(const Arguments&);

/// Runs a command for Python. `listener` is a `Listener` of _listener.py: it gets what the library says, and
/// makes the exceptions. Returns the JSON as bytes, or null with a Python error set.
nb::object call(Command command, const nb::dict& arguments, const nb::object& listener);

}  // namespace onnxsplit::python
