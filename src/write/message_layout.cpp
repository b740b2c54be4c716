#include "write/message_layout.h"

#include <google/protobuf/unknown_field_set.h>

#include <limits>

namespace onnxsplit {

MessageLayout::MessageLayout(const google::protobuf::Message& shell) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(shell.SerializeAsString())) {
    layout_.append(shell.SerializeAsString());  // its unknown groups nest deeper than protobuf reads
    return;
  }

  for (int index = 0; index < fields.field_count(); ++index) {
    google::protobuf::UnknownFieldSet one;
    one.AddField(fields.field(index));
    std::string bytes;
    std::ignore = one.SerializeToString(&bytes);
    shell_[fields.field(index).number()] += bytes;
  }
}

void MessageLayout::add(int number, const FileLayout& value) {
  append_shell_up_to(number);
  layout_.append_field(number, value);
}

void MessageLayout::add(int number, const google::protobuf::Message& value) {
  // Protobuf keeps the order itself, except that it writes unknown fields last.
  if (!value.GetReflection()->GetUnknownFields(value).empty())
    return add(number, MessageLayout(value).finish());
  append_shell_up_to(number);
  layout_.append_field(number, value);
}

FileLayout MessageLayout::finish() {
  append_shell_up_to(std::numeric_limits<int>::max());
  return std::move(layout_);
}

void MessageLayout::append_shell_up_to(int number) {
  for (; !shell_.empty() && shell_.begin()->first <= number; shell_.erase(shell_.begin()))
    layout_.append(shell_.begin()->second);
}

}  // namespace onnxsplit
