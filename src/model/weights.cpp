#include "model/weights.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "base/messages.h"
#include "model/compiled_contexts.h"
#include "model/held_bytes.h"
#include "model/limits.h"

namespace onnxsplit {
namespace {

/// Long lists of sizes, as for a Split with many outputs, must stay inline too.
bool belongs_inline(const TensorProto& tensor, uint64_t bytes) {
  const bool is_list = tensor.data_type() == TensorProto::INT64 && tensor.dims_size() == 1;
  return bytes < (is_list ? 16 * kMinPayloadBytes : kMinPayloadBytes);
}

uint64_t inline_bytes(const TensorProto& tensor) {
  const TypedField field = typed_field(tensor.data_type());
  if (!tensor.raw_data().empty()) return tensor.raw_data().size();
  const uint64_t entries = TensorProto::GetReflection()->FieldSize(
      tensor, TensorProto::descriptor()->FindFieldByNumber(field.number));
  return ((entries * field.bits) + 7) / 8;
}

void require_size(const TensorProto& tensor, uint64_t held, uint64_t needed) {
  if (held != needed)
    fail<ModelError>("tensor '{}' holds {} bytes, but {}[{}] takes {}; export the model again", tensor.name(),
                     held, element_name(tensor.data_type()), fmt::join(tensor.dims(), ", "), needed);
}

/// An entry of int32_data may be too large for its element type. Makes it the value that a runtime reads.
void narrow_entries(TensorProto& tensor) {
  for (int32_t& entry : *tensor.mutable_int32_data()) {
    switch (tensor.data_type()) {
      case TensorProto::BOOL:
        entry = entry != 0 ? 1 : 0;
        break;
      case TensorProto::INT8:
        entry = static_cast<int8_t>(entry);  // NOLINT(bugprone-signed-char-misuse)
        break;
      case TensorProto::UINT8:
        entry = static_cast<uint8_t>(entry);
        break;
      case TensorProto::INT16:
        entry = static_cast<int16_t>(entry);
        break;
      case TensorProto::UINT16:
        entry = static_cast<uint16_t>(entry);
        break;
      default:
        return;
    }
  }
}

/// Turns entries of int32_data that are narrower than a byte into raw data, so that each has one form.
void pack_entries(TensorProto& tensor) {
  if (tensor.int32_data().empty()) return;
  tensor.set_raw_data(held_bytes(tensor));
  tensor.clear_int32_data();
}

class WeightLocator {
 public:
  WeightLocator(Model& model, const SourceFile& file, const SkippedFields& skipped)
      : model_(model),
        own_file_(file),
        skipped_(skipped),
        folder_(fs::canonical(folder_of(model.path()))),
        real_folder_(fs::canonical(model.path()).parent_path()) {}

  void locate(TensorProto& tensor) {
    const uint64_t bytes = tensor_bytes(tensor);
    const auto skipped = skipped_.find(&tensor);
    const bool external = tensor.data_location() == TensorProto::EXTERNAL;
    if (tensor.data_type() == TensorProto::STRING && !external) return;
    if (element_bits(tensor.data_type()) == 0)
      fail<ModelError>(
          "cannot size tensor '{}', whose element type is {}; if the model is newer than ONNX {}, update "
          "onnxsplit",
          tensor.name(), element_name(tensor.data_type()), versions().onnx);
    if (external) {
      model_.has_external_data = true;
      keep(tensor, external_payload(tensor, bytes));
    } else if (skipped != skipped_.end()) {
      keep(tensor, embedded_payload(tensor, skipped->second, bytes));
    } else {
      require_size(tensor, inline_bytes(tensor), bytes);
      narrow_entries(tensor);
      if (typed_field(tensor.data_type()).bits % 8 != 0) pack_entries(tensor);
    }
  }

  void locate_side_file(const std::string& location) {
    const SourceFile& file = file_at(location, "an EPContext node");
    model_.side_files[location] = {.file = &file, .stored_bytes = file.size, .bytes = file.size};
  }

 private:
  void keep(TensorProto& tensor, const Payload& payload) {
    tensor.clear_raw_data();
    // Six-bit values straddle bytes once they are packed, so as varints they cannot be read from the middle.
    if (belongs_inline(tensor, payload.bytes) || payload.varint_bits % 8 != 0) {
      tensor.clear_data_location();
      tensor.clear_external_data();
      tensor.set_raw_data(read_payload(payload));
    } else {
      model_.weights->attach(tensor, payload);
    }
  }

  [[nodiscard]] Payload embedded_payload(const TensorProto& tensor, const std::vector<SkippedField>& fields,
                                         uint64_t bytes) const {
    const SkippedField& field = fields.front();
    const TypedField typed = typed_field(tensor.data_type());
    const bool is_raw = field.number == TensorProto::kRawDataFieldNumber;
    if (fields.size() > 1 || inline_bytes(tensor) > 0 || (!is_raw && field.number != typed.number))
      fail<ModelError>(
          "tensor '{}' has its values in several fields, or in one that does not suit {}; load and save the "
          "model with the onnx package",
          tensor.name(), element_name(tensor.data_type()));
    const bool is_varint = !is_raw && typed.number != TensorProto::kFloatDataFieldNumber &&
                           typed.number != TensorProto::kDoubleDataFieldNumber;
    if (!is_varint || bytes * 8 / typed.bits > field.length + 1) require_size(tensor, field.length, bytes);
    return {.file = &own_file_,
            .offset = field.offset,
            .stored_bytes = field.length,
            .bytes = bytes,
            .varint_bits = is_varint ? typed.bits : 0,
            .has_bools = is_varint && tensor.data_type() == TensorProto::BOOL};
  }

  Payload external_payload(const TensorProto& tensor, uint64_t bytes) {
    std::string location;
    uint64_t offset = 0;
    uint64_t length = 0;
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() != "offset" && entry.key() != "length") continue;
      if (!absl::SimpleAtoi(entry.value(), entry.key() == "offset" ? &offset : &length))
        fail<ModelError>(
            "the {} of tensor '{}' is '{}', which is not a number of bytes; export the model again",
            entry.key(), tensor.name(), entry.value());
    }
    if (length != 0) require_size(tensor, length, bytes);  // some exporters write 0

    const SourceFile& file = file_at(location, fmt::format("tensor '{}'", tensor.name()));
    if (offset > file.size || bytes > file.size - offset)
      fail<ModelError>(
          "data file {} is too short: it has {} bytes, and tensor '{}' takes {} from offset {}; download or "
          "export it again (with `git lfs pull`, if it is a Git LFS pointer)",
          file.path.string(), file.size, tensor.name(), bytes, offset);
    return {.file = &file, .offset = offset, .stored_bytes = bytes, .bytes = bytes};
  }

  const SourceFile& file_at(const std::string& location, const std::string& owner) {
    if (const auto known = files_.find(location); known != files_.end()) return *known->second;

    const auto refuse = [&](std::string_view why) {
      fail<ModelError>("the location '{}' of {} {}; data files must lie in the model's folder or below it",
                       location, owner, why);
    };
    const fs::path relative(location);
    if (location.empty() || location.find('\0') != std::string::npos) refuse("is no file name");
    if (const std::string_view why = why_not_inside(relative); !why.empty()) refuse(why);
    const fs::path path = model_.path().parent_path() / relative;
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (error)
      fail<ModelError>("data file {} of {} is missing ({}); put it beside the model", path.string(), owner,
                       reason_of(error));
    // In a Hugging Face cache the model and its data are both links into one folder of blobs.
    if (!lies_under(real, folder_) && !lies_under(real, real_folder_))
      refuse("links to a file outside the folder");
    if (!fs::is_regular_file(real)) refuse("is not a regular file");

    return *(files_[location] = &model_.weights->add_file(path, false));
  }

  Model& model_;
  const SourceFile& own_file_;
  const SkippedFields& skipped_;
  fs::path folder_;
  fs::path real_folder_;
  std::unordered_map<std::string, const SourceFile*> files_;  // by location
};

}  // namespace

void locate_side_files(Model& model, const SourceFile& file) {
  const SkippedFields none;
  WeightLocator locator(model, file, none);
  for (const std::string& location : side_file_locations(model)) locator.locate_side_file(location);
}

void locate_weights(Model& model, const SourceFile& file, const SkippedFields& skipped) {
  WeightLocator locator(model, file, skipped);
  // The visitor only reads, but the proto is ours to change.
  for_each_tensor(*model.proto,
                  [&](const TensorProto& tensor) { locator.locate(const_cast<TensorProto&>(tensor)); });
}

}  // namespace onnxsplit
