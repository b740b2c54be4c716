// The classical models in ai.onnx.ml. Their definitions leave many shapes unsaid, so these are the ones that
// ONNX Runtime gives. ZipMap is left to ONNX: a list of maps has no shape.
#include <algorithm>
#include <array>

#include "shapes/rules/rules.h"

namespace onnxsplit {
namespace {

/// The entries in a list attribute of any type; 0 if there is none.
int64_t length_of(const Op& op, std::string_view attribute) {
  const onnx::AttributeProto* list = op.attribute(attribute);
  return list == nullptr ? 0 : list->ints_size() + list->floats_size() + list->strings_size();
}

/// How many samples the first input holds. A vector is one sample.
Dim sample_count(const Op& op) {
  if (!op.input(0).shape) return {};
  const Shape& input = op.shape(0, 1);
  return input.size() == 1 ? 1 : input[0];
}

Type score_table(const Op& op, const Dim& columns) {
  return {.element = TensorProto::FLOAT, .shape = Shape{sample_count(op), columns}};
}

int64_t label_count(const Op& op) {
  return length_of(op, "classlabels_strings") + length_of(op, "classlabels_ints") +
         length_of(op, "classlabels_int64s");
}

// A label for each sample, then its scores.
void set_classification(Op& op, int64_t scores) {
  const bool has_text_labels = length_of(op, "classlabels_strings") > 0;
  op.output(0) = {.element = has_text_labels ? TensorProto::STRING : TensorProto::INT64,
                  .shape = Shape{sample_count(op)}};
  op.output(1) = score_table(op, scores > 0 ? Dim(scores) : Dim());
}

void infer_tree_classifier(Op& op) { set_classification(op, label_count(op)); }

// One hyperplane between two classes gives a score for each of them.
void infer_linear_classifier(Op& op) {
  const int64_t planes = length_of(op, "intercepts");
  set_classification(op, planes == 1 && label_count(op) == 2 ? 2 : planes);
}

// Support vectors score each pair of classes, unless those scores are turned into probabilities.
void infer_svm_classifier(Op& op) {
  const int64_t classes = label_count(op);
  const bool has_vectors =
      std::ranges::any_of(op.integer_list("vectors_per_class"), [](int64_t count) { return count > 0; });
  const bool scores_pairs = has_vectors && length_of(op, "prob_a") == 0;
  set_classification(op, scores_pairs ? std::max<int64_t>(classes * (classes - 1) / 2, 2) : classes);
}

void infer_linear_regressor(Op& op) { op.output() = score_table(op, op.integer("targets", 1)); }

void infer_svm_regressor(Op& op) { op.output() = score_table(op, 1); }

void infer_tree_regressor(Op& op) {
  op.output() = score_table(op, op.attribute("n_targets") != nullptr ? op.positive("n_targets") : Dim());
}

void infer_tree_ensemble(Op& op) {
  infer_tree_regressor(op);
  op.output().element = op.input(0).element;
}

void infer_rescaling(Op& op) { op.output() = {.element = TensorProto::FLOAT, .shape = op.input(0).shape}; }

void infer_one_hot_encoder(Op& op) {
  op.output().element = TensorProto::FLOAT;
  Shape shape = op.shape(0);
  shape.emplace_back(length_of(op, "cats_int64s") + length_of(op, "cats_strings"));
  op.output().shape = std::move(shape);
}

void infer_feature_vectorizer(Op& op) {
  Dim features = 0;
  for (const int64_t width : op.integer_list("inputdimensions")) features = features + width;
  op.output() = score_table(op, features);
}

// The indices are flattened, and a vector becomes one row.
void infer_feature_extractor(Op& op) {
  Shape shape = op.shape(0, 1);
  if (shape.size() == 1) shape.insert(shape.begin(), 1);
  shape.back() = op.input(1).shape ? product(op.shape(1)) : Dim();
  op.output().shape = std::move(shape);
}

void infer_dict_vectorizer(Op& op) {
  op.output().shape = {1, length_of(op, "int64_vocabulary") + length_of(op, "string_vocabulary")};
}

void infer_cast_map(Op& op) {
  const std::string_view to = op.text("cast_to", "TO_FLOAT");
  const int number = to == "TO_INT64" ? TensorProto::INT64 : TensorProto::FLOAT;
  const bool is_sparse = op.text("map_form", "DENSE") == "SPARSE";
  op.output() = {.element = to == "TO_STRING" ? TensorProto::STRING : number,
                 .shape = Shape{1, is_sparse ? op.integer("max_map", 1) : Dim()}};
}

constexpr auto kMlRules = std::to_array<Rule>({
    {"Binarizer Imputer", infer_same_shape},
    {"Normalizer Scaler", infer_rescaling, kTypedByRule},
    {"CategoryMapper LabelEncoder", infer_same_shape, kTypedByOnnx},
    {"OneHotEncoder", infer_one_hot_encoder, kTypedByRule},
    {"FeatureVectorizer", infer_feature_vectorizer, kTypedByRule},
    {"ArrayFeatureExtractor", infer_feature_extractor},
    {"DictVectorizer", infer_dict_vectorizer, kTypedByOnnx},
    {"CastMap", infer_cast_map, kTypedByRule},
    {"LinearClassifier", infer_linear_classifier, kTypedByRule},
    {"SVMClassifier", infer_svm_classifier, kTypedByRule},
    {"TreeEnsembleClassifier", infer_tree_classifier, kTypedByRule},
    {"LinearRegressor", infer_linear_regressor, kTypedByRule},
    {"SVMRegressor", infer_svm_regressor, kTypedByRule},
    {"TreeEnsembleRegressor", infer_tree_regressor, kTypedByRule},
    {"TreeEnsemble", infer_tree_ensemble, kTypedByRule},
});

}  // namespace

Rules ml_rules() { return kMlRules; }

}  // namespace onnxsplit
