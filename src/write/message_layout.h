#pragma once

#include <google/protobuf/message.h>

#include <map>

#include "write/file_layout.h"

namespace onnxsplit {

/// Lays a message out with its fields in the order of their numbers, unknown ones among them. Protobuf reads
/// any order, but OpenVINO knows an ONNX file by its first fields.
class MessageLayout {
 public:
  /// `shell` has all fields but those that will be added.
  explicit MessageLayout(const google::protobuf::Message& shell);

  /// `number` may not be below that of an earlier call.
  void add(int number, const FileLayout& value);
  void add(int number, const google::protobuf::Message& value);

  /// Uses the object up.
  FileLayout finish();

 private:
  void append_shell_up_to(int number);

  std::map<int, std::string> shell_;  // the bytes of the fields that are still to come, by number
  FileLayout layout_;
};

}  // namespace onnxsplit
