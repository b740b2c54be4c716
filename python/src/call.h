#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "onnxsplit/common.h"

namespace onnxsplit::python {

/// A command at work. Python asks it for what it has to say, and is never called back: ctypes would swallow
/// what a callback raises, even Ctrl-C.
class Call {
 public:
  /// `work` returns the result as JSON.
  explicit Call(std::function<std::string(const Observer&)> work);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  /// Cancels the command, unless it has ended, and waits until it has cleaned up.
  ~Call();

  /// Lets the command go on to its next event: a word, a space and a text. The word is that of a member of
  /// Observer, or in the end "result" or the class of an error.
  const std::string& next();

 private:
  /// False if the call is cancelled.
  bool hand_over(std::string event);
  void tell(std::string event);
  std::string outcome_of(const std::function<std::string(const Observer&)>& work);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_asked_ = false;
  std::string event_;
  bool is_cancelled_ = false;
  std::thread thread_;
};

}  // namespace onnxsplit::python
