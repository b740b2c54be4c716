#include <set>
#include <sstream>

#include "manifest/json.h"
#include "support/program.h"

namespace onnxsplit::test {
namespace {

TEST(Commands, SplitPrintsATableAndPicksAFolder) {
  const fs::path folder = folder_with_sample();
  const Outcome outcome = shell("onnxsplit model.onnx --num-splits 4", folder);
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("layers.6 to layers.7"), HasSubstr("float[batch_size, sequence_length, 32]"),
                    Not(HasSubstr("\x1b"))));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(snapshot(folder / "model_splits"), SizeIs(5));
}

TEST(Commands, WarnOfAFlagThatHasNoEffect) {
  const fs::path folder = folder_with_sample();
  save(parse(Stack().layers("h", 2).text()), folder / "plain.onnx");
  shell("onnxsplit model.onnx -n 1 --verify --save-inputs fed", folder);
  for (const auto& [line, flag] : std::vector<std::pair<std::string, std::string>>{
           {"model.onnx --cut-at layers.1 --balance bytes", "--balance"},
           {"model.onnx --max-size 1GB --balance bytes", "--balance"},
           {"model.onnx -n 2 --fix-defaults", "--fix-defaults"},
           {"model.onnx -n 1 --recompute", "--recompute"},
           {"plain.onnx -n 2 --recompute", "--recompute"},
           {"model.onnx --devices 1GB@1TFLOPS --link 1Gbit", "--link"},
           {"inspect model.onnx --recompute", "--recompute"},
           {"extract model.onnx --block layers -o part.onnx", "--block"},
           {"verify model.onnx model.onnx --inputs fed --dim batch_size=1", "--dim"},
           {"verify model.onnx model.onnx --layers --save-inputs worst", "--save-inputs"}}) {
    const Outcome outcome = shell("onnxsplit " + line, folder);
    EXPECT_EQ(outcome.code, 0) << line;
    EXPECT_THAT(outcome.err, HasSubstr(flag + " has no effect")) << line;
  }
  EXPECT_THAT(shell("onnxsplit model.onnx -n 2 --recompute --balance bytes", folder).err,
              Not(HasSubstr("warning")));
}

TEST(Commands, ALimitOnFilesOrTensorsAloneMakesOneShardUnlessTheModelHasAPlan) {
  const fs::path folder = folder_with_sample();
  onnx::ModelProto planned = read_proto(sample_model());
  onnx::StringStringEntryProto& plan = *planned.add_metadata_props();
  plan.set_key("split_assignments");
  plan.set_value("layers.0=0;layers.7=1");
  save(planned, folder / "planned.onnx");

  for (const std::string flag : {" --max-file-size 200kB", " --max-tensor-size 8kB"}) {
    EXPECT_THAT(shell("onnxsplit model.onnx --prove" + flag, folder).out,
                AllOf(HasSubstr("Wrote 1 shard "), HasSubstr("Proven")));
    EXPECT_THAT(shell("onnxsplit planned.onnx" + flag, folder).out, HasSubstr("Wrote 2 shards"));
  }
}

TEST(Commands, MergeConnectsEachPairThatItIsGiven) {
  const fs::path folder = scratch();
  save(parse("g (float[n] x) => (float[n] h) { h = Neg (x) }"), folder / "a.onnx");
  save(parse("g (float[m] p, float[m] q) => (float[m] y) { y = Add (p, q) }"), folder / "b.onnx");
  const std::string line = "onnxsplit merge -o ab.onnx --connect h=p a.onnx b.onnx --connect ";
  EXPECT_THAT(shell(line + "h=q", folder).out,
              testing::StartsWith("input   x  float[n]\noutput  y  float[n]\n"));
  EXPECT_EQ(shell(line + "h", folder).code, 2);
  EXPECT_EQ(shell(line + "h=z", folder).code, 1);
}

TEST(Commands, InspectAlignsLayersWithLongNames) {
  const std::string block(40, 'b');
  const fs::path model = save(Stack().layers("/" + block, 2).linear("/head/MatMul", 64).text());
  const std::string out = shell("onnxsplit inspect model.onnx", folder_of(model)).out;

  std::set<size_t> columns;
  std::istringstream lines(out.substr(out.find("Block ")));
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with("  ")) columns.insert(line.rfind(" node"));
  EXPECT_THAT(columns, SizeIs(1)) << out;
  EXPECT_THAT(out, AllOf(HasSubstr(block + ".1 "), HasSubstr(" 1 node\n")));
}

TEST(Commands, ProveCountsComparedWeightsOnlyIfThereAreAny) {
  const std::string line = "onnxsplit model.onnx -n 2 --prove";
  const fs::path weightless = save("g (float[n] x) => (float[n] y) { h = Relu (x)  y = Neg (h) }");
  EXPECT_THAT(shell(line, folder_of(weightless)).out, HasSubstr("the same output for every input\n"));
  EXPECT_THAT(shell(line, folder_with_sample()).out, HasSubstr("kB of weights compared)"));
}

TEST(Commands, JsonIsAloneOnStdout) {
  const fs::path folder = folder_with_sample();
  const Outcome outcome = shell("onnxsplit -v split model.onnx -n 2 -o out --json --verify", folder);
  EXPECT_EQ(outcome.out, contents(folder / "out/manifest.json"));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("found 8 layers in 'layers', by node_names"), HasSubstr("bit for bit")));
  EXPECT_EQ(Json::parse(shell("onnxsplit inspect model.onnx --json", folder).out)["blocks"][0]["count"], 8);
  EXPECT_EQ(Json::parse(shell("onnxsplit shapes model.onnx --json", folder).out)["blocked_by"],
            Json::object());
  EXPECT_EQ(Json::parse(shell("onnxsplit check out --json", folder).out)["ok"], true);
  EXPECT_EQ(Json::parse(shell("onnxsplit verify model.onnx out --json", folder).out)["ok"], true);
}

TEST(Commands, AWrongCommandLineExits2) {
  const fs::path folder = folder_with_sample();
  for (const char* flags :
       {"", "-n 0", "-n -1", "-n four", "-n 2.5", "-n 2 --max-size 1GB", "--max-size 2XB", "--max-size 1.500",
        "--max-size -1", "-n 2 --balance even", "-n 2 --dim n", "-n 2 --dim n=-1", "-n 2 --dim n=1 --dim n=2",
        "-n 2 --fix-input c=", "-n 2 -j 0", "-n 2 --verify --dry-run", "-n 2 --inputs x.npz", "-n 2 --colour",
        "--assignments a=0 --separate-head"}) {
    const Outcome outcome = shell(fmt::format("onnxsplit model.onnx {}", flags), folder);
    EXPECT_EQ(outcome.code, 2) << flags;
    EXPECT_THAT(outcome.err, testing::StartsWith("error: ")) << flags;
  }
  EXPECT_EQ(shell("onnxsplit", folder).code, 2);
  EXPECT_THAT(snapshot(folder), SizeIs(1));
}

TEST(Commands, AListAsAValueKeepsItsCommasInsideBrackets) {
  const fs::path model =
      save("g (float[6] x, int64[2] s, float k) => (float[p, q] y) { r = Reshape (x, s)  y = Mul (r, k) }");
  const auto run = [&](const char* flags) {
    return shell(fmt::format("onnxsplit {} -n 1 --dry-run --json {}", model.filename().string(), flags),
                 model.parent_path());
  };
  EXPECT_EQ(Json::parse(run("--fix-input 's=[3,2],k=2'").out)["settings"]["fix_input"],
            Json({{"k", "2"}, {"s", "[3,2]"}}));
  EXPECT_THAT(run("--fix-input s=3,2").err, HasSubstr("a list needs brackets"));
}

TEST(Commands, ARefusalExits1AndAFaultExits3) {
  const fs::path folder = folder_with_sample();
  for (const char* line :
       {"absent.onnx -n 2", "model.onnx -n 2 --block nope", "model.onnx -n 2 -o model.onnx/x",
        "check absent.onnx", "inspect model.onnx >/dev/full"})
    EXPECT_EQ(shell(fmt::format("onnxsplit {}", line), folder).code, 1) << line;
  ASSERT_EQ(shell("onnxsplit model.onnx -n 2 -o out && cp out/split_0.onnx out/split_1.onnx", folder).code,
            0);
  EXPECT_EQ(shell("onnxsplit check out", folder).code, 3);
  EXPECT_EQ(shell("onnxsplit verify model.onnx out", folder).code, 3);
}

TEST(Commands, SizesAreReadAsPeopleWriteThem) {
  const fs::path folder =
      folder_of(save("g (float[999] x, float[999] w) => (float[999] y) { y = Mul (x, w) }"));
  const std::map<std::string, std::string> sizes = {
      {"2kB", "2000"}, {"2KiB", "2048"}, {"1.5 kb", "1500"}, {"900", "900"}, {"0.001M", "1000"}};
  for (const auto& [size, bytes] : sizes)
    EXPECT_THAT(shell("onnxsplit model.onnx --max-size '" + size + "'", folder).err,
                HasSubstr("within " + bytes + " bytes"));
}

TEST(Commands, OnlyVerifyNeedsOnnxRuntime) {
  const Outcome outcome =
      shell("ONNXSPLIT_ONNXRUNTIME=absent.so onnxsplit model.onnx -n 2 --verify", folder_with_sample());
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.out, HasSubstr("Wrote 2 shards"));
  EXPECT_THAT(outcome.err, HasSubstr("install onnxruntime-cpp"));
}

TEST(Commands, ANewerOpsetIsAWarningUntilItMatters) {
  const fs::path known = save(Stack().layers("/h", 2).text(), 99);
  const Outcome outcome = shell("onnxsplit model.onnx -n 2", folder_of(known));
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: the model's opset 99 is newer"));
  const fs::path unknown = save(Stack().op("/h.0/New", "Future").op("/h.1/Relu", "Relu").text(), 99);
  EXPECT_THAT(shell("onnxsplit model.onnx -n 2 -q", folder_of(unknown)).err,
              HasSubstr("'/h.0/New': the model's opset 99 is newer"));
}

TEST(Commands, InspectPrintsAShortTableOfCutsAndTheLongListOnRequest) {
  const fs::path folder = folder_with_sample();
  const std::string table = shell("onnxsplit inspect model.onnx --cuts | sed -n '/^Places/,$p'", folder).out;
  EXPECT_THAT(table, testing::ContainsRegex("[0-9]+% +[0-9]+% .* layers.4 +--cut-at /"));
  EXPECT_LT(std::ranges::count(table, '\n'), 35);
  EXPECT_GT(std::ranges::count(shell("onnxsplit inspect model.onnx --cuts -v", folder).out, '\n'), 500);
}

}  // namespace
}  // namespace onnxsplit::test
