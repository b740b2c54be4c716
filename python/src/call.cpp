#include "call.h"

#include <exception>
#include <new>

namespace onnxsplit::python {
namespace {

/// Unwinds the library, which cleans up on the way.
struct Cancelled : std::exception {};

}  // namespace

Call::Call(std::function<std::string(const Observer&)> work)
    : thread_([this, work = std::move(work)] { hand_over(outcome_of(work)); }) {}

Call::~Call() {
  {
    const std::scoped_lock lock(mutex_);
    is_cancelled_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

const std::string& Call::next() {
  std::unique_lock lock(mutex_);
  is_asked_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return !is_asked_; });
  return event_;
}

bool Call::hand_over(std::string event) {
  std::unique_lock lock(mutex_);
  const auto is_asked = [&] {
    changed_.wait(lock, [&] { return is_asked_ || is_cancelled_; });
    return !is_cancelled_;
  };
  if (!is_asked()) return false;

  event_ = std::move(event);
  is_asked_ = false;
  changed_.notify_all();
  return is_asked();  // until then, what Python does with the event may still stop us
}

void Call::tell(std::string event) {
  if (!hand_over(std::move(event))) throw Cancelled();
}

std::string Call::outcome_of(const std::function<std::string(const Observer&)>& work) {
  using namespace std::string_literals;
  const auto teller = [this](const char* word) {
    return [this, word](const std::string& text) { tell(word + text); };
  };
  const auto progress = [this](uint64_t done, uint64_t total) {
    tell("progress " + std::to_string(done) + " " + std::to_string(total));
  };

  try {
    return "result " + work({.warning = teller("warning "),
                             .detail = teller("detail "),
                             .progress = progress,
                             .note = teller("note ")});
  } catch (const UsageError& error) {
    return "UsageError "s + error.what();
  } catch (const ModelError& error) {
    return "ModelError "s + error.what();
  } catch (const PlanError& error) {
    return "PlanError "s + error.what();
  } catch (const FileError& error) {
    return "FileError "s + error.what();
  } catch (const std::bad_alloc&) {
    return "MemoryError ";
  } catch (const std::exception& error) {
    return "Error "s + error.what();
  }
}

}  // namespace onnxsplit::python
