#include "plan/variant_list.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

constexpr const char* kGated =
    "g (float[n, m] x, float gain, int64 m) => (float[n, m] y) { y = Mul (x, gain) }";

std::string objection_to_variants(const std::vector<VariantOptions>& variants,
                                  const Settings& settings = {}) {
  return split_error(save(kGated), {.num_splits = 1, .settings = settings, .variants = variants});
}

TEST(VariantList, AKeyIsADimensionOrAnInputAndOutranksTheFlags) {
  const std::vector<Variant> variants = variants_for(
      load(kGated),
      {.settings = {.dims = {{"n", 1}, {"m", 2}}}, .variants = {{"a", {{"n", "3"}, {"gain", "4"}}}, {"b"}}},
      std::nullopt);
  EXPECT_EQ(variants[0].settings.dims, (DimSizes{{"n", 3}, {"m", 2}}));
  EXPECT_THAT(variants[0].settings.fixed_inputs, ElementsAre(testing::Pair("gain", "4")));
  EXPECT_EQ(variants[1].settings.dims, (DimSizes{{"n", 1}, {"m", 2}}));
}

TEST(VariantList, NewOnesKeepWhatAManifestsHadInCommon) {
  const Settings first{.dims = {{"n", 1}, {"m", 2}}};
  const Assignments given{.settings = first,
                          .variants = {{"a", first}, {"b", {.dims = {{"n", 5}, {"m", 2}}}}}};
  const std::vector<Variant> variants = variants_for(load(kGated), {.variants = {{"c"}}}, given);
  ASSERT_THAT(variants, SizeIs(1));
  EXPECT_EQ(variants[0].settings.dims, (DimSizes{{"m", 2}}));
}

TEST(VariantList, RefusesWhatItCannotRead) {
  for (const char* name : {"", "../up", "a.b", "a b"})
    EXPECT_THAT(objection_to_variants({{name}}), HasSubstr("cannot name a variant"));
  EXPECT_THAT(objection_to_variants({{"a"}, {"A"}}), HasSubstr("two variants are named"));
  EXPECT_THAT(objection_to_variants({{"a", {{"n", "-1"}}}}), HasSubstr("'-1' is no size"));
  EXPECT_THAT(objection_to_variants({{"a", {{"m", "1"}}}}), HasSubstr("both an input and a dimension"));
  EXPECT_THAT(objection_to_variants({{"a"}, {"b", {{"rows", "1"}}}}),
              HasSubstr("in the variant 'b', the model has no dimension 'rows'"));
  EXPECT_THAT(objection_to_variants({{"a", {{"gian", "0.5"}}}}), HasSubstr("did you mean 'gain'?"));
  EXPECT_THAT(objection_to_variants({{"a"}}, {.weights = Weights::kEmbed}),
              HasSubstr("drop --weights embed"));
}

}  // namespace
}  // namespace onnxsplit::test
