// The engine: it visits nodes in order, gives each to its rule or to ONNX, and completes what they leave.
// Subgraphs and function bodies are visited in the same way, with the types that reach them.
//
// One pass is the rule. More follow only if a shape rested on an input's size being 1 or more: a pass with
// that size at 0, which mostly ends at an invalid node in the first layer, and a pass without the
// presumption if it does not.
#include "shapes/inference.h"

#include <algorithm>
#include <utility>

#include "shapes/dim/polynomial.h"
#include "shapes/known_form.h"
#include "shapes/onnx_inference.h"
#include "shapes/rules/rules.h"
#include "shapes/zero_sizes.h"

namespace onnxsplit {
namespace {

using Imports = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;
using Bindings = std::unordered_map<std::string_view, const onnx::AttributeProto*>;

/// Loop bodies are visited until their types settle, so nested loops multiply the work.
constexpr uint64_t kMaxRevisits = 1'000'000;

/// A rule holds references to outputs while it adds those that a node leaves out.
constexpr size_t kMaxNamedOutputs = 8;

struct Scope {
  const Graph& graph;
  const Imports& imports;
  const Bindings& bindings;
  std::vector<Type> types = std::vector<Type>(graph.values.size());
};

/// How one pass over the model differs from another.
struct Pass {
  std::set<std::string> presumed;  ///< the input symbols that are taken to be 1 or more
  /// If set, this symbol is 0, and the pass only looks for a node that cannot run.
  std::optional<std::string> zeroed;
  bool opens_misinferred_sizes = false;
};

/// A size may be too large for a float to hold, and a product of sizes too large for an int32.
void forget_narrow_contents(Type& type) {
  if (!type.contents || type.element == TensorProto::INT64 || type.element == TensorProto::BOOL) return;
  Elements elements = *type.contents;
  for (Element& element : elements) {
    const Atom* atom = as_atom(element.value);
    const bool is_one_axis = atom != nullptr && atom->kind == Atom::Kind::kSymbol;
    const bool is_constant = element.number || (element.value.constant() && element.divisor.constant());
    const bool fits = is_constant || (is_one_axis && type.element == TensorProto::INT32);
    if (!fits) element = {};
  }
  type.set_contents(std::move(elements));
}

class Engine final : public Host {
 public:
  Engine(const Model& model, const InferenceOptions& options, const Symbols& symbols, Pass pass)
      : model_(model),
        options_(options),
        pass_(std::move(pass)),
        result_{.symbols = symbols},
        zeros_(pass_.zeroed ? std::set<std::string>() : pass_.presumed) {}

  Inference run() {
    const Bindings none;
    Scope scope{.graph = model_.graph, .imports = model_.proto->opset_import(), .bindings = none};
    load_weights(scope);
    const std::vector<ValueId>& inputs = model_.graph.inputs;
    for (size_t i = 0; i < inputs.size(); ++i)
      if (model_.is_input(inputs[i])) scope.types[inputs[i]] = input_type(i);
    visit_nodes(scope);
    result_.types = std::move(scope.types);
    return std::move(result_);
  }

  // What a run has found.
  [[nodiscard]] const std::set<std::string>& relied_on() const { return zeros_.relied_on(); }
  [[nodiscard]] bool cannot_run() const { return cannot_run_; }
  [[nodiscard]] bool has_misinferred_size() const { return has_misinferred_size_; }

  std::vector<Type> infer_subgraph(const Graph& graph, std::vector<Type> inputs) override {
    if (!visited_.insert(&graph).second) revisits_ += graph.nodes.size() + 1;
    if (revisits_ > kMaxRevisits)
      fail<Error>("its subgraphs take more than {} node visits to settle", kMaxRevisits);
    Scope scope{.graph = graph, .imports = scope_->imports, .bindings = scope_->bindings};
    for (const ValueId id : graph.outer)
      scope.types[id] = scope_->types[scope_->graph.find(graph.values[id].name)];

    const bool was_optional = std::exchange(may_be_skipped_, true);
    std::vector<Type> outputs = visit_body(scope, std::move(inputs));
    may_be_skipped_ = was_optional;
    return outputs;
  }

  [[nodiscard]] uint32_t newest_symbol() const override { return result_.symbols.newest(); }

  [[nodiscard]] const onnx::AttributeProto* bound_attribute(std::string_view name) const override {
    const auto found = scope_->bindings.find(name);
    return found == scope_->bindings.end() ? nullptr : found->second;
  }

  void note_equal(const Dim& a, const Dim& b) override {
    const Atom* atom = as_atom(a.constant() ? b : a);
    const std::optional<int64_t> size = (a.constant() ? a : b).constant();
    if (size && atom != nullptr && atom->kind == Atom::Kind::kSymbol && atom->newest_symbol == 0)
      result_.implied_sizes.try_emplace(atom->text, *size);
  }

  Dim require_positive(const Dim& size) override {
    if (!may_be_skipped_) zeros_.note_positive(size);
    return size.at_least(1);
  }

  bool zero_implies(const Dim& size, const Dim& other) override { return zeros_.zero_implies(size, other); }

  [[nodiscard]] bool is_proving() const override { return options_.distrust_declarations; }

  Dim misinferred(const Dim& size) override {
    has_misinferred_size_ = true;
    return pass_.opens_misinferred_sizes ? Dim() : size;
  }

 private:
  [[nodiscard]] Type input_type(size_t index) const {
    Type type = result_.symbols.input_types()[index];
    if (pass_.zeroed && type.shape)
      for (Dim& dim : *type.shape) dim = with_zero(dim, *pass_.zeroed, pass_.presumed).at_least(0);
    return type;
  }

  static void load_weights(Scope& scope) {
    for (size_t id = 0; id < scope.types.size(); ++id) {
      const Value& value = scope.graph.values[id];
      if (value.initializer != nullptr) scope.types[id] = type_of(*value.initializer);
      if (value.sparse != nullptr) scope.types[id] = type_of(*value.sparse);
    }
  }

  std::vector<Type> visit_body(Scope& scope, std::vector<Type> inputs) {
    load_weights(scope);
    for (size_t i = 0; i < std::min(inputs.size(), scope.graph.inputs.size()); ++i) {
      const ValueId id = scope.graph.inputs[i];
      scope.types[id] = std::move(inputs[i]);
      name_unknowns(scope.types[id], node_);
    }
    visit_nodes(scope);
    std::vector<Type> outputs;
    outputs.reserve(scope.graph.outputs.size());
    for (const ValueId id : scope.graph.outputs) outputs.push_back(scope.types[id]);
    return outputs;
  }

  void visit_nodes(Scope& scope) {
    const Scope* const outer_scope = std::exchange(scope_, &scope);
    const onnx::NodeProto* const outer_node = node_;
    std::vector<Type> outputs;
    outputs.reserve(kMaxNamedOutputs);
    for (const Node& node : scope.graph.nodes) {
      if (cannot_run_ && pass_.zeroed) break;
      node_ = node.proto;
      outputs.assign(node.outputs.size(), {});
      infer_node(scope, node, outputs);
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i] == kNone) continue;
        complete(scope, node, scope.graph.values[node.outputs[i]], outputs[i]);
        scope.types[node.outputs[i]] = std::move(outputs[i]);
      }
    }
    scope_ = outer_scope;
    node_ = outer_node;
  }

  void infer_node(const Scope& scope, const Node& node, std::vector<Type>& outputs) {
    const std::string_view domain = node.is_standard ? std::string_view() : node.proto->domain();
    Op op(node, opset_version(scope.imports, domain), scope.types, outputs, *this);
    try {
      if (node.callee == kNone) require_known_form(op);
      const Rule* rule = find_rule(domain, node.op, op.opset());
      if (node.callee != kNone) call(op, model_.functions[node.callee]);
      if (node.callee != kNone && rule != nullptr)
        reconcile(*rule, scope, op);
      else if (rule != nullptr)
        apply(*rule, op);
      else if (node.callee == kNone)
        infer_with_onnx(op);
      for (const Type& output : outputs) require_sizes(output);
    } catch (const Undetermined&) {
      return;
    } catch (const InvalidNode& invalid) {
      for (Type& output : outputs) output = {.element = output.element};
      result_.reasons[node.proto] = invalid.what();
      cannot_run_ |= !may_be_skipped_;
      if (&scope.graph != &model_.graph) return;
      result_.invalid_protos.insert(node.proto);
      result_.invalid_nodes.push_back(
          fmt::format("{} is invalid: {}", describe_node(*node.proto), invalid.what()));
    } catch (const Error& gap) {
      result_.reasons[node.proto] = gap.what();
    }
  }

  static void apply(const Rule& rule, Op& op) {
    if (rule.typed_by == kTypedByOnnx) infer_with_onnx(op);
    if (rule.typed_by >= 0)
      for (size_t i = 0; i < op.output_count(); ++i) op.output(i).element = op.input(rule.typed_by).element;
    if (rule.infer == infer_same_shape) op.output().max_rank = op.input(0).max_rank;
    rule.infer(op);
  }

  /// A function may stand in for an op that some runtimes have built in, and those do not call it. Where
  /// the two differ, as on a placeholder for an unused output, neither can be promised.
  void reconcile(const Rule& rule, const Scope& scope, Op& called) {
    std::vector<Type> outputs(called.output_count());
    outputs.reserve(kMaxNamedOutputs);
    Op built_in(called.node(), called.opset(), scope.types, outputs, *this);
    try {
      apply(rule, built_in);
    } catch (const std::exception&) {
      return;  // the function has inputs or attributes of its own, so it is not that op
    }
    for (size_t i = 0; i < called.output_count(); ++i)
      called.output(i) = called.output(i).shape ? either(called.output(i), outputs[i]) : outputs[i];
  }

  void call(Op& op, const Function& function) {
    Bindings bindings;
    for (const auto& fallback : function.proto->attribute_proto()) bindings[fallback.name()] = &fallback;
    for (const auto& given : op.node().proto->attribute())
      if (const auto* resolved = op.attribute(given.name())) bindings[given.name()] = resolved;
    const Graph body = without_absent_inputs(op, function.body);
    Scope scope{.graph = body.nodes.empty() ? function.body : body,
                .imports = function.proto->opset_import(),
                .bindings = bindings};
    std::vector<Type> outputs = visit_body(scope, op.inputs());
    for (size_t i = 0; i < outputs.size(); ++i) op.output(i) = std::move(outputs[i]);
  }

  /// An input that a call leaves out is left out inside the body too. Empty if the call leaves none out.
  static Graph without_absent_inputs(const Op& op, const Graph& body) {
    Graph copy;
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      if (op.has_input(i)) continue;
      if (copy.nodes.empty()) copy = body;
      for (Node& node : copy.nodes) std::ranges::replace(node.inputs, body.inputs[i], kNone);
    }
    return copy;
  }

  static void require_sizes(const Type& type) {
    if (type.shape &&
        std::ranges::any_of(*type.shape, [](const Dim& dim) { return dim.constant().value_or(0) < 0; }))
      fail<InvalidNode>("its output would have the shape {}", to_text(*type.shape));
  }

  /// Falls back on the stored type where inference knows nothing, and names what is still unknown.
  void complete(const Scope& scope, const Node& node, const Value& value, Type& type) {
    if (is_proving()) forget_narrow_contents(type);
    const auto has_varying_rank = [&](ValueId read) { return scope.types[read].rank_varies; };
    type.rank_varies = !type.shape && (type.rank_varies || std::ranges::any_of(node.reads, has_varying_rank));
    if (!type.is_declarable()) use_stored_type(scope, value, type);

    const onnx::NodeProto* cause = type.blocked_by;
    for (const ValueId read : node.reads)
      if (cause == nullptr) cause = scope.types[read].blocked_by;
    if (cause == nullptr) {
      cause = node.proto;
      for (const ValueId read : node.reads)
        if (!type.is_declarable() && !scope.types[read].is_declarable())
          result_.reasons.try_emplace(cause, fmt::format("its input '{}' is declared with no type or no rank",
                                                         scope.graph.values[read].name));
    }
    type.blocked_by = type.is_declarable() ? nullptr : cause;
    name_unknowns(type, cause);
  }

  void use_stored_type(const Scope& scope, const Value& value, Type& type) {
    const auto* info = value.output != nullptr && value.output->has_type() ? value.output : value.stored;
    if (info == nullptr) return;
    // A body's symbols may mean another size on each visit.
    const bool trust_symbols = &scope.graph == &model_.graph && !is_proving() && !pass_.zeroed;
    Type stored = trust_symbols ? result_.symbols.stored_type(info->type())
                                : from_proto(info->type(), [](const std::string&) { return Dim(); });
    if (type.element != TensorProto::UNDEFINED && type.element != stored.element) return;
    if (type.rank_varies) {
      type.element = stored.element;
      return;
    }
    if (stored.shape && is_proving()) stored.shape = Shape(stored.shape->size());
    stored.blocked_by = type.blocked_by;
    type = std::move(stored);
  }

  void name_unknowns(Type& type, const onnx::NodeProto* cause) {
    if (!type.shape || type.container != Container::kTensor) return;
    for (Dim& dim : *type.shape) {
      if (dim.known_least() >= 0) continue;
      if (dim.is_known()) {
        dim = dim.at_least(0);
      } else {
        dim = result_.symbols.fresh();
        result_.symbol_makers[dim.newest_symbol()] = cause;
      }
    }
  }

  const Model& model_;
  const InferenceOptions& options_;
  Pass pass_;
  Inference result_;
  ZeroSizes zeros_;
  bool may_be_skipped_ = false;  // we are in a branch or a loop's body
  bool cannot_run_ = false;
  bool has_misinferred_size_ = false;
  const Scope* scope_ = nullptr;
  const onnx::NodeProto* node_ = nullptr;
  std::set<const Graph*> visited_;
  uint64_t revisits_ = 0;
};

/// Tests the presumption that input symbols are 1 or more.
class Presumptions {
 public:
  Presumptions(const Model& model, const InferenceOptions& options, const Symbols& symbols)
      : model_(model), options_(options), symbols_(symbols) {
    if (!options.distrust_declarations) presumed_ = symbols.input_symbols();
  }

  [[nodiscard]] const std::set<std::string>& presumed() const { return presumed_; }
  [[nodiscard]] const std::set<std::string>& confirmed() const { return confirmed_; }

  /// Whether the model cannot run with any of these symbols at 0. The others are no longer presumed.
  bool confirm(const std::set<std::string>& relied_on) {
    bool all_hold = true;
    for (const std::string& symbol : relied_on) {
      if (confirmed_.contains(symbol)) continue;
      if (--tests_left_ < 0 || failures_left_ == 0) {
        presumed_ = confirmed_;
        return false;
      }
      Engine test(model_, options_, symbols_, {.presumed = presumed_, .zeroed = symbol});
      test.run();
      if (test.cannot_run()) {
        confirmed_.insert(symbol);
      } else {
        presumed_.erase(symbol);
        all_hold = false;
        --failures_left_;
      }
    }
    return all_hold;
  }

 private:
  const Model& model_;
  const InferenceOptions& options_;
  const Symbols& symbols_;
  std::set<std::string> presumed_;
  std::set<std::string> confirmed_;
  // A model may have a symbol for each axis of each cache, and a test that fails has taken a whole pass.
  int tests_left_ = 12;
  int failures_left_ = 2;
};

/// A rank may rest on a misinferred size, as behind a Squeeze with no axes. It is true all the same, and an
/// input or an output must declare one.
void keep_true_ranks(Inference& shapes) {
  for (ValueId id = 0; id < shapes.types.size(); ++id) {
    const std::optional<Shape>& shape = shapes.types[id].shape;
    Type& declared = shapes.types_onnx_accepts[id];
    if (!shape || declared.shape) continue;
    declared.shape = Shape(shape->size());
    declared.rank_varies = false;
  }
}

}  // namespace

const onnx::NodeProto* Inference::blocker(ValueId id) const {
  const Type& type = types[id];
  if (!type.shape) return type.blocked_by;
  for (const Dim& dim : *type.shape)
    if (const auto maker = symbol_makers.find(dim.newest_symbol()); maker != symbol_makers.end())
      return maker->second;
  return type.blocked_by;
}

Inference infer_shapes(const Model& model, const InferenceOptions& options) {
  const Symbols symbols(model, options.dims, options.distrust_declarations, options.trusts_caches);
  Presumptions presumptions(model, options, symbols);
  for (;;) {
    Engine engine(model, options, symbols, {.presumed = presumptions.presumed()});
    Inference result = engine.run();
    if (!presumptions.confirm(engine.relied_on())) continue;

    if (engine.has_misinferred_size() && !options.distrust_declarations) {
      const Pass pass{.presumed = presumptions.confirmed(), .opens_misinferred_sizes = true};
      result.types_onnx_accepts = Engine(model, options, symbols, pass).run().types;
      keep_true_ranks(result);
    }
    return result;
  }
}

}  // namespace onnxsplit
