#include <random>

#include "shapes/dim/dim_parser.h"
#include "support/models.h"

namespace onnxsplit::test {
namespace {

/// An expression as text, with its value at the sizes below; nothing where it divides by zero.
struct Sample {
  std::string text;
  Dim dim;
  std::vector<std::optional<int64_t>> values;
};

struct Operation {
  const char* form;
  Dim (*on_dims)(const Dim&, const Dim&);
  int64_t (*on_numbers)(int64_t, int64_t);
  bool divides = false;
};

int64_t floored(int64_t a, int64_t b) { return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

constexpr auto kOperations = std::to_array<Operation>({
    {"({} + {})", [](const Dim& a, const Dim& b) { return a + b; },
     [](int64_t a, int64_t b) { return a + b; }},
    {"({} - {})", [](const Dim& a, const Dim& b) { return a - b; },
     [](int64_t a, int64_t b) { return a - b; }},
    {"({} * {})", [](const Dim& a, const Dim& b) { return a * b; },
     [](int64_t a, int64_t b) { return a * b; }},
    {"({} // {})", floor_div, [](int64_t a, int64_t b) { return floored(a, b); }, true},
    {"({} % {})", floor_mod, [](int64_t a, int64_t b) { return a - (b * floored(a, b)); }, true},
    {"ceiling({} / {})", ceil_div, [](int64_t a, int64_t b) { return -floored(-a, b); }, true},
    {"trunc({} / {})", trunc_div, [](int64_t a, int64_t b) { return a / b; }, true},
    {"Min({}, {})", min, [](int64_t a, int64_t b) { return std::min(a, b); }},
    {"max({}, {})", max, [](int64_t a, int64_t b) { return std::max(a, b); }},
    {"min(1, max(0, {1} - {0}))", is_less, [](int64_t a, int64_t b) -> int64_t { return a < b ? 1 : 0; }},
});

class Sampler {
 public:
  Sampler() : sizes_(12) {
    for (DimSizes& sizes : sizes_)
      for (const char* name : {"a", "b", "c"}) sizes[name] = pick(3) == 0 ? pick(2) : pick(20);
  }

  Sample make(int depth) {
    if (depth == 0 || pick(6) == 0) return leaf();
    const Sample left = make(depth - 1);
    const Sample right = make(static_cast<int>(pick(depth)));
    const Operation& operation = kOperations[pick(kOperations.size())];
    Sample sample{.text = fmt::format(fmt::runtime(operation.form), left.text, right.text),
                  .dim = operation.on_dims(left.dim, right.dim)};
    for (size_t i = 0; i < sizes_.size(); ++i) {
      const bool defined = left.values[i] && right.values[i] && !(operation.divides && right.values[i] == 0);
      sample.values.push_back(defined ? std::optional(operation.on_numbers(*left.values[i], *right.values[i]))
                                      : std::nullopt);
    }
    return sample;
  }

  void expect_values(const Sample& sample, const Dim& dim, const std::string& what) const {
    for (size_t i = 0; i < sizes_.size(); ++i) {
      const Dim value = substitute(dim, [&](const Dim& symbol) { return Dim(sizes_[i].at(symbol.text())); });
      if (!sample.values[i] || !dim.is_known()) continue;
      ASSERT_EQ(value.constant(), sample.values[i])
          << what << " " << sample.text << " as " << dim.text() << fmt::format(" at {}", sizes_[i]);
    }
  }

 private:
  int64_t pick(size_t count) { return static_cast<int64_t>(random_() % count); }

  Sample leaf() {
    const int64_t number = pick(10) - 2;
    const std::string name(1, "abc"[pick(3)]);
    Sample sample =
        pick(2) == 0 ? Sample{fmt::format("({})", number), number} : Sample{name, Dim::symbol(name)};
    for (const DimSizes& sizes : sizes_)
      sample.values.emplace_back(sample.dim.constant().value_or(sizes.at(name)));
    return sample;
  }

  std::mt19937 random_{7};
  std::vector<DimSizes> sizes_;
};

TEST(Dim, SimplifyingPrintingAndParsingKeepTheValue) {
  Sampler sampler;
  int known = 0;
  for (int round = 0; round < 3000 && !HasFatalFailure(); ++round) {
    const Sample sample = sampler.make(3);
    sampler.expect_values(sample, sample.dim, "built");
    sampler.expect_values(sample, parse_dim(sample.text), "parsed");
    sampler.expect_values(sample, parse_dim(sample.dim.text()), "printed");
    known += parse_dim(sample.dim.text()).is_known() ? 1 : 0;
  }
  EXPECT_GT(known, 2000);
}

TEST(Dim, TermsCancel) { EXPECT_EQ(parse_dim("(past + seq) - past").text(), "seq"); }

TEST(Dim, OverflowAndGrowthGiveTheUnknown) {
  const Dim n = Dim::symbol("n");
  EXPECT_FALSE((Dim(INT64_MAX) + 1).is_known());
  EXPECT_FALSE((n * INT64_MAX * 2).is_known());
  EXPECT_FALSE(floor_div(INT64_MIN, -1).is_known());
  EXPECT_FALSE(floor_div(n, 0).is_known());
  Dim growing = n;
  for (int i = 0; i < 100; ++i) growing = floor_div(growing * growing + 1, 3);
  EXPECT_FALSE(growing.is_known());
}

}  // namespace
}  // namespace onnxsplit::test
