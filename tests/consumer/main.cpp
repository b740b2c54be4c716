// Runs shards of a decoder beside the whole model.
//
//   consumer MODEL FOLDER          splits it, and compares one run
//   consumer MODEL FOLDER TURNS    splits it, and times both
//   consumer MODEL FOLDER text     compares the text of shards that are there already
#include <onnxsplit/pipeline.h>
#include <onnxsplit/split.h>

#include <chrono>
#include <iostream>
#include <thread>

#include "generate.h"

namespace {

constexpr int64_t kCachedTokens = 64;

/// One token of id 1, behind a cache of ones.
struct Feed {
  std::vector<const char*> names;
  std::vector<Ort::Value> values;
  std::vector<const char*> wanted;

  explicit Feed(const onnxsplit::Manifest& manifest) {
    for (const onnxsplit::Tensor& output : manifest.outputs) wanted.push_back(output.name.c_str());
    for (const onnxsplit::Tensor& input : manifest.inputs) {
      names.push_back(input.name.c_str());
      values.push_back(input.type == "int64" ? ones<int64_t>(input) : ones<float>(input));
    }
  }

  template <class Element>
  static Ort::Value ones(const onnxsplit::Tensor& input) {
    std::vector<int64_t> shape;
    for (const onnxsplit::Dimension& dim : input.shape.value_or(std::vector<onnxsplit::Dimension>())) {
      const auto* name = std::get_if<std::string>(&dim);
      const int64_t cached = name != nullptr && name->starts_with("past") ? kCachedTokens : 1;
      shape.push_back(name != nullptr ? cached : std::get<int64_t>(dim));
    }
    if (input.name == "attention_mask" || input.name == "bias") shape.back() = kCachedTokens + 1;

    Ort::Value value =
        Ort::Value::CreateTensor<Element>(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
    std::fill_n(value.GetTensorMutableData<Element>(), value.GetTensorTypeAndShapeInfo().GetElementCount(),
                1);
    return value;
  }

  std::vector<Ort::Value> run(auto& session) const {
    return session.Run(Ort::RunOptions(), names.data(), values.data(), names.size(), wanted.data(),
                       wanted.size());
  }
};

std::vector<float> elements_of(const std::vector<Ort::Value>& outputs) {
  std::vector<float> elements;
  for (const Ort::Value& output : outputs)
    std::copy_n(output.GetTensorData<float>(), output.GetTensorTypeAndShapeInfo().GetElementCount(),
                std::back_inserter(elements));
  return elements;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double seconds_for_a_token(auto& session, const Feed& feed) {
  std::this_thread::sleep_for(
      std::chrono::milliseconds(300));  // until the other's threads have stopped spinning
  std::vector<double> times;
  for (int token = 0; token < 9; ++token) {
    const auto start = std::chrono::steady_clock::now();
    feed.run(session);
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return median(times);
}

void time_both(const Ort::Env& env, const char* model, const char* folder, int turns) {
  onnxsplit::split(model, folder, {.num_splits = 16});
  const onnxsplit::Manifest manifest = onnxsplit::read_manifest(folder);
  Ort::Session whole(env, model, Ort::SessionOptions());
  onnxsplit::Pipeline pipeline(env, folder);
  const Feed feed(manifest);

  std::vector<double> ratios(turns);
  for (double& ratio : ratios) ratio = seconds_for_a_token(pipeline, feed) / seconds_for_a_token(whole, feed);
  std::cout << "a token through 16 shards takes " << median(ratios) << " times as long\n";
}

Ort::SessionOptions unoptimized() {
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);  // else it may fuse nodes that a cut parts
  return options;
}

bool gives_the_same_text(const Ort::Env& env, const char* model, const char* folder) {
  Ort::Session whole(env, model, unoptimized());
  onnxsplit::Pipeline pipeline(env, folder, unoptimized());
  const consumer::Tokens tokens = consumer::generate(pipeline, pipeline.manifest(), {1, 5, 9}, 32);
  for (const int64_t token : tokens) std::cout << token << " ";
  std::cout << "\n";
  return tokens == consumer::generate(whole, pipeline.manifest(), {1, 5, 9}, 32);
}

bool gives_the_same(const Ort::Env& env, const char* model, const char* folder,
                    const onnxsplit::SplitOptions& how) {
  onnxsplit::split(model, folder, how);
  Ort::Session whole(env, model, unoptimized());
  onnxsplit::Pipeline pipeline(env, folder, unoptimized());

  const onnxsplit::Manifest open_sizes = onnxsplit::split(model, folder, {.num_splits = 1, .dry_run = true});
  const Feed feed(open_sizes);
  return elements_of(feed.run(pipeline)) == elements_of(feed.run(whole));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) return 2;
  const Ort::Env env(ORT_LOGGING_LEVEL_ERROR);
  if (argc == 4 && std::string_view(argv[3]) == "text")
    return gives_the_same_text(env, argv[1], argv[2]) ? 0 : 1;
  if (argc == 4) {
    time_both(env, argv[1], argv[2], std::stoi(argv[3]));
    return 0;
  }

  // The feed fits only the second variant.
  const onnxsplit::SplitOptions variants{
      .num_splits = 2,
      .variants = {{"prompt", {{"sequence_length", "8"}}}, {"token", {{"sequence_length", "1"}}}}};
  const bool are_same = gives_the_same(env, argv[1], argv[2], {.num_splits = 4}) &&
                        gives_the_same(env, argv[1], argv[2], variants);
  std::cout << (are_same ? "the shards give the model's outputs\n" : "the outputs differ\n");
  return are_same ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
