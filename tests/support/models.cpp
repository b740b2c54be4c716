#include "support/models.h"

#include <onnx/defs/parser.h>

#include <random>

namespace onnxsplit::test {
namespace {

class ScratchRoot {
 public:
  ScratchRoot() {
    while (!fs::create_directory(path_)) path_ = new_name();
  }
  ScratchRoot(const ScratchRoot&) = delete;
  ScratchRoot& operator=(const ScratchRoot&) = delete;
  ~ScratchRoot() { fs::remove_all(path_); }

  fs::path next() { return path_ / std::to_string(count_++); }

 private:
  static fs::path new_name() {
    return fs::path(fs::temp_directory_path()) /
           fmt::format("onnxsplit-test-é模-{:x}", std::random_device()());
  }

  fs::path path_ = new_name();
  int count_ = 0;
};

bool names_a_weight(const std::string& name) {
  return name.ends_with("weight") ||
         (name[0] == 'w' && name.find_first_not_of("0123456789", 1) == std::string::npos);
}

TensorProto noise_for(const onnx::ValueInfoProto& input, std::mt19937& random) {
  TensorProto tensor;
  tensor.set_name(input.name());
  tensor.set_data_type(input.type().tensor_type().elem_type());
  for (const auto& dim : input.type().tensor_type().shape().dim()) tensor.add_dims(dim.dim_value());
  std::string& raw = *tensor.mutable_raw_data();
  for (const uint64_t bytes = tensor_bytes(tensor); raw.size() < bytes;) {
    const float number = (static_cast<float>(random()) * 0x1p-32F * 0.8F) - 0.4F;
    raw.append(reinterpret_cast<const char*>(&number),
               tensor.data_type() == TensorProto::FLOAT ? sizeof(number) : 1);
  }
  return tensor;
}

}  // namespace

fs::path scratch(const std::string& name) {
  static ScratchRoot root;
  const fs::path folder = root.next();
  fs::create_directories(folder);
  return name.empty() ? folder : folder / name;
}

fs::path repository(const std::string& path) { return fs::path(ONNXSPLIT_SOURCE_DIR) / path; }

fs::path sample_model() { return repository("tests/models/tiny_decoder.onnx"); }

onnx::ModelProto parse(const std::string& text, int opset) {
  const bool has_header = text[text.find_first_not_of(" \n")] == '<';
  const std::string whole =
      has_header
          ? text
          : fmt::format(
                R"(<ir_version: 10, opset_import: ["" : {}, "com.microsoft" : 1, "com.microsoft.nchwc" : 1, "custom" : 1]> {})",
                opset, text);
  onnx::ModelProto model;
  if (const auto status = onnx::OnnxParser::Parse(model, whole.c_str()); !status.IsOK())
    throw std::logic_error(status.ErrorMessage());
  std::mt19937 random(1);
  auto& inputs = *model.mutable_graph()->mutable_input();
  for (const onnx::ValueInfoProto& input : inputs)
    if (names_a_weight(input.name())) *model.mutable_graph()->add_initializer() = noise_for(input, random);
  if (model.ir_version() > 3)
    inputs.erase(std::remove_if(inputs.begin(), inputs.end(),
                                [](const auto& input) { return names_a_weight(input.name()); }),
                 inputs.end());
  return model;
}

fs::path save(const onnx::ModelProto& model, const fs::path& path) {
  write_file(path, model.SerializeAsString());
  return path;
}

fs::path save(const std::string& text, int opset) { return save(parse(text, opset)); }

fs::path save_external(onnx::ModelProto model, bool file_for_each) {
  const fs::path folder = scratch();
  std::map<std::string, std::string> files;
  for (TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
    if (tensor.raw_data().empty()) continue;
    const std::string location = file_for_each ? tensor.name() : "model.data";
    tensor.set_data_location(TensorProto::EXTERNAL);
    for (const auto& [key, value] :
         {std::pair("location", location), {"offset", std::to_string(files[location].size())}}) {
      auto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    files[location] += tensor.raw_data();
    tensor.clear_raw_data();
  }
  for (const auto& [name, bytes] : files) write_file(folder / name, bytes);
  return save(model, folder / "model.onnx");
}

Model load(const std::string& text, int opset) { return load_model(save(text, opset)); }

onnx::ModelProto read_proto(const fs::path& path) {
  onnx::ModelProto model;
  if (!model.ParseFromString(contents(path)))
    throw std::logic_error("protobuf cannot parse " + path.string());
  return model;
}

std::string contents(const fs::path& file) { return read_file(file, UINT64_MAX); }

std::map<std::string, std::string> snapshot(const fs::path& folder) {
  std::map<std::string, std::string> files;
  if (!fs::is_directory(folder)) throw std::logic_error("there is no " + folder.string());
  for (const fs::path& path : fs::list(folder))
    files[path.filename().string()] = fs::is_directory(path) ? "a folder" : contents(path);
  return files;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Stack& Stack::op(const std::string& name, const std::string& op_type, const std::string& more_inputs) {
  const std::string output = fmt::format("t{}", count_++);
  nodes_ += fmt::format("{} {} = {} ({}{}{})\n", name.empty() ? "" : "[\"" + name + "\"]", output, op_type,
                        top_, more_inputs.empty() ? "" : ", ", more_inputs);
  widths_[output] = widths_[top_];
  return from(output);
}

Stack& Stack::linear(const std::string& name, int width, const std::string& weight) {
  const std::string quoted = fmt::format("\"{}\"", weight.empty() ? fmt::format("w{}", count_) : weight);
  if (inputs_.find(quoted) == std::string::npos)
    inputs_ += fmt::format(", float[{}, {}] {}", widths_[top_], width, quoted);
  op(name, "MatMul", quoted);
  widths_[top_] = width;
  return *this;
}

Stack& Stack::layer(const std::string& path, int inner) {
  const auto named = [&](const std::string& part) { return path.empty() ? "" : path + part; };
  const std::string input = top_;
  return linear(named("/up/MatMul"), inner)
      .op(named("/Tanh"), "Tanh")
      .linear(named("/down/MatMul"), widths_[input])
      .op(named("/Add"), "Add", input);
}

Stack& Stack::layers(const std::string& block, int count, int inner) {
  for (int i = 0; i < count; ++i) layer(block.empty() ? "" : fmt::format("{}.{}", block, i), inner);
  return *this;
}

Stack& Stack::from(const std::string& tensor) {
  top_ = tensor;
  return *this;
}

std::string Stack::text() const {
  return fmt::format("g ({}) => (float[n, {}] {}) {{\n{}}}", inputs_, widths_.at(top_), top_, nodes_);
}

}  // namespace onnxsplit::test
