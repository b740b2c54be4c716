#pragma once

#include <functional>
#include <string>
#include <vector>

#include "onnxsplit/error.h"

namespace onnxsplit {

/// An option that an error or a warning names. `--variant decode:tokens=1` has the keys "decode" and
/// "tokens".
struct Option {
  std::string name;   ///< as its long flag, such as "max-size"
  std::string value;  ///< empty if the message suggests none; "true" for a switch
  std::vector<std::string> keys;
};

/// How messages spell what they name. Unless it is set, they spell the command line.
struct Wording {
  std::function<std::string(const Option&)> option;
  std::function<std::string(const std::string& name, const std::vector<Option>&)> command;
};

/// For a program with its own names for the options. Call it once, before anything else in this library.
ONNXSPLIT_API void set_wording(Wording wording);

}  // namespace onnxsplit
