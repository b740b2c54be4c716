#include "support/running.h"

#include "verify/input_values.h"

namespace onnxsplit::test {

RuntimeValues run_model(const fs::path& path, const RuntimeValues& values) {
  return Session(path).run(values);
}

Arrays make_up_inputs(const Model& model, const Inference& shapes) {
  const std::vector<InputToFeed> inputs = inputs_to_feed(model, shapes);
  return make_up_values(model, shapes, inputs, guess_sizes(inputs, shapes.implied_sizes), Noise::kNormal);
}

Arrays run_source(const fs::path& model, const Strings& inner) {
  onnx::ModelProto proto = read_proto(model);
  for (const std::string& name : inner) proto.mutable_graph()->add_output()->set_name(name);
  const Model loaded = load_model(model);
  Arrays values = make_up_inputs(loaded, infer_shapes(loaded));

  load_runtime();
  const Session session(proto.SerializeAsString(), folder_of(model), {.threads = Threads::kOne});
  for (const auto& [name, value] : session.run(to_runtime(values))) values[name] = to_arrays(value).front();
  return values;
}

Arrays run_source_at(const fs::path& model, const DimSizes& sizes, const Arrays& given) {
  const Model loaded = load_model(model);
  Arrays values = given;
  values.merge(make_up_inputs(loaded, infer_shapes(loaded, {.dims = sizes})));

  load_runtime();
  for (const auto& [name, value] : run_model(model, to_runtime(values)))
    values[name] = to_arrays(value).front();
  return values;
}

void expect_same_chain(const fs::path& folder, const std::vector<ShardSummary>& shards,
                       const Arrays& values) {
  RuntimeValues known = to_runtime(values);
  size_t compared = 0;
  for (const ShardSummary& shard : shards) {
    for (const auto& [name, value] : run_model(folder / shard.file, known)) {
      known[name] = value;
      if (!values.contains(name)) continue;
      EXPECT_TRUE(to_arrays(value).front() == values.at(name)) << shard.file << ": " << name;
      ++compared;
    }
  }
  EXPECT_GT(compared, 0U);
}

void expect_same_results(const fs::path& model, const Arrays& values) {
  const RuntimeValues results = run_model(model, to_runtime(values));
  EXPECT_THAT(results, Not(IsEmpty()));
  for (const auto& [name, value] : results) {
    ASSERT_TRUE(values.contains(name)) << name;
    EXPECT_TRUE(to_arrays(value).front() == values.at(name)) << name;
  }
}

}  // namespace onnxsplit::test
