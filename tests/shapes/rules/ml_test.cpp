#include "shapes/inference.h"
#include "support/running.h"
#include "support/splitting.h"
#include "verify/runtime.h"

namespace onnxsplit::test {
namespace {

constexpr std::string_view kOneLeaf = R"(nodes_treeids = [0], nodes_nodeids = [0], nodes_featureids = [0],
    nodes_modes = ["LEAF"], nodes_values = [0.0], nodes_truenodeids = [0], nodes_falsenodeids = [0])";

fs::path ml_model(const std::string& graph, int ml_opset = 3) {
  return save(
      fmt::format(R"(<ir_version: 10, opset_import: ["" : 17, "ai.onnx.ml" : {}]> {})", ml_opset, graph));
}

/// Expects the runtime to give what we infer for one node, which reads `x`.
void expect_ml_agrees(const std::string& x, const std::string& outputs, const std::string& call,
                      int ml_opset = 3) {
  SCOPED_TRACE(x + " " + call);
  const Model model = load_model(
      ml_model(fmt::format("g ({0} x) => ({1}) <int64[1, 3] i = {{0, 1, 0}}> {{ {1} = ai.onnx.ml.{2} }}", x,
                           outputs, call),
               ml_opset));
  const Inference shapes = infer_shapes(model);
  load_runtime();
  for (const auto& [name, value] : run_model(model.path(), to_runtime(make_up_inputs(model, shapes)))) {
    const Type& type = shapes.types[model.graph.find(name)];
    EXPECT_EQ(element_name(type.element) + (type.shape ? to_text(*type.shape) : ""),
              to_arrays(value).front().describe());
  }
}

std::string inferred_from(const std::string& x, const std::string& call, int ml_opset = 3) {
  const Model model =
      load_model(ml_model(fmt::format("g ({} x) => (y) {{ y = ai.onnx.ml.{} }}", x, call), ml_opset));
  const Inference shapes = infer_shapes(model);
  return describe_type(describe_tensor("y", shapes.symbols.spell(shapes.types[model.graph.find("y")])));
}

std::string ones(int count) { return fmt::format("[{}]", fmt::join(Strings(count, "1.0"), ", ")); }

TEST(Ml, PreprocessingAgreesWithTheRuntime) {
  for (const std::string x : {"float[2]", "float[5, 2]"})
    for (const std::string call :
         {"Binarizer (x)", "Imputer <imputed_value_floats = [0.0], replaced_value_float = 1.0> (x)",
          "Normalizer (x)", "OneHotEncoder <cats_int64s = [0, 1, 2]> (x)",
          "FeatureVectorizer <inputdimensions = [3, 4]> (x, x)", "ArrayFeatureExtractor (x, i)",
          "LabelEncoder <keys_floats = [1.0], values_int64s = [2]> (x)"})
      expect_ml_agrees(x, "y", call);
  expect_ml_agrees("double[5, 1, 2]", "y", "Scaler <offset = [0.5], scale = [2.0]> (x)");
  expect_ml_agrees("int64[5, 2]", "y", R"(LabelEncoder <classes_strings = ["a"]> (x))", 1);
  expect_ml_agrees("int64[5, 2]", "y", "LabelEncoder <keys_int64s = [1], values_floats = [2.0]> (x)", 4);
  expect_ml_agrees("int64[5, 2]", "y", R"(CategoryMapper <cats_int64s = [1], cats_strings = ["a"]> (x))");
}

TEST(Ml, RegressorsAgreeWithTheRuntime) {
  const std::string trees = fmt::format(
      "TreeEnsembleRegressor <n_targets = 3, {}, target_treeids = [0], target_nodeids = [0], target_ids = "
      "[0], "
      "target_weights = [1.0]> (x)",
      kOneLeaf);
  for (const std::string x : {"float[2]", "float[5, 2]"}) {
    expect_ml_agrees(x, "y", fmt::format("LinearRegressor <coefficients = {}, targets = 3> (x)", ones(6)));
    expect_ml_agrees(x, "y",
                     "SVMRegressor <coefficients = [1.0, 2.0], rho = [0.0], n_supports = 0, kernel_params = "
                     "[1.0, 1.0, 1.0]> (x)");
    expect_ml_agrees(x, "y", trees, 1);
  }
  expect_ml_agrees("double[5, 2]", "y", trees);
  expect_ml_agrees("double[5, 2]", "y",
                   R"(TreeEnsemble <n_targets = 2, tree_roots = [0], nodes_featureids = [0],
      nodes_modes = uint8[1] {0}, nodes_splits = double[1] {0.5}, nodes_truenodeids = [0], nodes_trueleafs = [1],
      nodes_falsenodeids = [1], nodes_falseleafs = [1], leaf_targetids = [0, 1], leaf_weights = double[2] {1, 2}> (x))",
                   5);
}

TEST(Ml, ClassifiersAgreeWithTheRuntime) {
  const auto classify = [](const std::string& op, const std::string& attributes) {
    expect_ml_agrees("float[5, 2]", "label, scores", fmt::format("{} <{}> (x)", op, attributes));
  };
  classify("LinearClassifier",
           R"(classlabels_strings = ["a", "b"], coefficients = [1.0, 2.0], intercepts = [0.0])");
  classify("LinearClassifier",
           fmt::format("classlabels_ints = [0, 1, 2], coefficients = {}, intercepts = {}", ones(6), ones(3)));
  classify("TreeEnsembleClassifier",
           fmt::format(
               "classlabels_int64s = [0, 1], {}, class_treeids = [0], class_nodeids = [0], class_ids = [0], "
               "class_weights = [1.0]",
               kOneLeaf));

  const std::string svm =
      fmt::format("classlabels_ints = [0, 1, 2, 3], kernel_params = {}, rho = {}", ones(3), ones(6));
  const std::string vectors =
      fmt::format("{}, vectors_per_class = [1, 1, 1, 1], support_vectors = {}, coefficients = {}", svm,
                  ones(8), ones(12));
  classify("SVMClassifier", fmt::format("{}, coefficients = {}", svm, ones(8)));
  classify("SVMClassifier", vectors);
  classify("SVMClassifier", fmt::format("{0}, prob_a = {1}, prob_b = {1}", vectors, ones(6)));
}

TEST(Ml, MapsBecomeOneRow) {
  EXPECT_EQ(inferred_from("map(string, float)", R"(DictVectorizer <string_vocabulary = ["a", "b"]> (x))"),
            "float[1, 2]");
  EXPECT_EQ(inferred_from("map(int64, float)",
                          R"(CastMap <cast_to = "TO_INT64", map_form = "SPARSE", max_map = 7> (x))"),
            "int64[1, 7]");
  EXPECT_EQ(inferred_from("map(int64, string)", "CastMap (x)"), "float[1, unknown_1]");
}

TEST(Ml, AClassifierWithAZipMapSplits) {
  const fs::path path = ml_model(R"(g (float[n, 2] x) => (int64[n] label, seq(map(int64, float)) y) {
    scaled = ai.onnx.ml.Scaler <offset = [0.5], scale = [2.0]> (x)
    label, scores = ai.onnx.ml.LinearClassifier <classlabels_ints = [0, 1], coefficients = [1.0, 2.0], intercepts = [0.0]> (scaled)
    y = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (scores) })");
  const Manifest manifest = split_only(path, {.cut_at = {"scaled", "scores"}}).manifest;
  ASSERT_THAT(manifest.shards, SizeIs(3));
  EXPECT_EQ(describe_type(manifest.shards[2].inputs.at(0)), "float[n, 2]");
  EXPECT_THAT(inferred_from("float[n, 2]", "ZipMap <classlabels_int64s = [0, 1]> (x)"),
              HasSubstr("seq(map(int64, float))"));
}

}  // namespace
}  // namespace onnxsplit::test
