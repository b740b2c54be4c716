#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Report, ShowsThePlanAndKeepsNamesAsText) {
  const std::string block = "/<script src=x>";
  const fs::path model = save(Stack()
                                  .linear("/embed/MatMul", 8, "<b>.weight")
                                  .layers(block, 4, 64)
                                  .linear("/head/MatMul", 8, "<b>.weight")
                                  .text());
  const fs::path page = scratch("pages/plan.html");
  split(model, scratch("out"), {.max_size = 12'000, .report = page, .dry_run = true});
  EXPECT_THAT(contents(page), AllOf(HasSubstr("&lt;script src=x&gt;.3"), HasSubstr("&lt;b&gt;.weight"),
                                    HasSubstr("limit of 12.0 kB"), HasSubstr("float[n, 8]"),
                                    Not(HasSubstr("<script")), Not(HasSubstr("<b>")), Not(HasSubstr("://"))));
}

TEST(Report, DrawsTheProfileAndEachShardAgainstItsDevice) {
  const fs::path page = scratch("pages/plan.html");
  split(save(Stack().layers("/h", 4).text()), scratch("out"),
        {.report = page, .dry_run = true, .devices = parse_devices("1MB@3,11264"), .workload = {{"n", 10}}});
  // The cut lies after 12 of 16 steps, and the second shard fills half of its device.
  EXPECT_THAT(contents(page),
              AllOf(HasSubstr(R"(class="chosen" x1="75.00%)"), HasSubstr("1.0 MB, speed 3"),
                    HasSubstr("width:50.0%"), HasSubstr("<code>n=10</code>"), Not(HasSubstr("nan"))));
}

TEST(Report, NamesEachPlaceAndShowsTheInputAndTheLayersOwnNumbers) {
  const fs::path page = scratch("pages/plan.html");
  split(save(Stack().layer("/h.1").layer("/h.2").layer("/h.3").text()), scratch("out"),
        {.num_splits = 2, .report = page, .dry_run = true, .workload = {{"n", 10}}});
  EXPECT_THAT(contents(page),
              AllOf(HasSubstr("<title>--cut-at t3&#10;320 B crosses"), HasSubstr("the input itself, 320 B<"),
                    HasSubstr(">500 B<"), HasSubstr(R"(y="411">3<)"), Not(HasSubstr(R"(y="411">0<)"))));
}

TEST(Report, NeverReplacesTheModel) {
  const fs::path model = save(Stack().layers("/h", 2).text());
  EXPECT_THAT(split_error(model, {.num_splits = 2, .report = model}), HasSubstr("must end in .html"));

  const std::string before = contents(model);
  const fs::path link = folder_of(model) / "link.html";
  fs::create_hard_link(model, link);
  for (const fs::path& source : {model, link})
    EXPECT_THAT(split_error(source, {.num_splits = 2, .report = link}),
                HasSubstr("a file of the source model"));
  EXPECT_TRUE(contents(link) == before);
}

}  // namespace
}  // namespace onnxsplit::test
