#pragma once

#include <stdexcept>

#ifndef _WIN32
#define ONNXSPLIT_API __attribute__((visibility("default")))
#elif defined(ONNXSPLIT_EXPORTS)
#define ONNXSPLIT_API __declspec(dllexport)
#else
#define ONNXSPLIT_API
#endif

namespace onnxsplit {

/// The base of all that the library throws. The message names the cause and the next step.
class ONNXSPLIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The options contradict each other, or leave out something that is needed.
class ONNXSPLIT_API UsageError : public Error {
 public:
  using Error::Error;
};

/// A file is not a valid ONNX model, or is past one of the documented limits.
class ONNXSPLIT_API ModelError : public Error {
 public:
  using Error::Error;
};

/// The model cannot be cut in the way that was asked for.
class ONNXSPLIT_API PlanError : public Error {
 public:
  using Error::Error;
};

/// A file or folder could not be read or written.
class ONNXSPLIT_API FileError : public Error {
 public:
  using Error::Error;
};

}  // namespace onnxsplit
