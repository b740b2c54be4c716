#include <csignal>

#include "support/program.h"

namespace onnxsplit::test {
namespace {

constexpr int kKilled = 128 + 9;
constexpr const char* kEarlierRun = "onnxsplit model.onnx -n 3 -o out --weights external -q";
constexpr const char* kLaterRun = "onnxsplit model.onnx -n 2 -o out --weights external -q -j 1";

std::map<std::string, std::string> result_of(const std::string& line) {
  const fs::path folder = folder_with_sample();
  EXPECT_EQ(shell(line, folder).code, 0) << line;
  return snapshot(folder / "out");
}

TEST(Failure, AKillAtAnyMomentLeavesAWholeResultOrNoManifest) {
  const fs::path folder = folder_of(save(Stack().layers("/h", 3, 64).text()));
  const auto run = [&](const std::string& line) {
    const int code = shell(line, folder).code;
    return std::pair(code, snapshot(folder / "out"));
  };
  const auto later = run(kLaterRun).second;
  const auto earlier = run(kEarlierRun).second;
  int without_manifest = 0;
  for (int moment = 1;; ++moment) {
    auto [code, left] = run(with_fault(fmt::format("kill{}", moment)) + kLaterRun);
    if (code == 0) break;
    ASSERT_EQ(code, kKilled);
    left.erase(".onnxsplit-staging");
    without_manifest += left.contains("manifest.json") ? 0 : 1;
    ASSERT_TRUE(!left.contains("manifest.json") || left == earlier || left == later) << moment;
    ASSERT_THAT(run("onnxsplit model.onnx -n 1 -o out -q").second, SizeIs(2))
        << "not cleared after moment " << moment;
    run(kEarlierRun);
  }
  EXPECT_GT(without_manifest, 5);
}

TEST(Failure, ARerunAfterAKillAtAnyMomentGivesTheWholeResult) {
  const fs::path folder = folder_of(save_external(parse(Stack().layers("/h", 2, 64).text())));
  const std::string earlier = "onnxsplit extract model.onnx -o out/part.onnx --max-file-size 5kB -q";
  ASSERT_EQ(shell("onnxsplit model.onnx -n 2 -o shards", folder).code, 0);

  for (const std::string line : {"onnxsplit extract model.onnx -o out/part.onnx --max-file-size 3kB -q",
                                 "onnxsplit merge shards -o out/part.onnx -q",
                                 "onnxsplit model.onnx -n 1 -o out --report out/plan.html -q"}) {
    const std::string prepare = fmt::format("rm -rf out; {}; ", earlier);
    ASSERT_EQ(shell(prepare + line, folder).code, 0);
    const auto whole = snapshot(folder / "out");

    int moment = 1;
    for (; shell(fmt::format("{}{}{}", prepare, with_fault(fmt::format("kill{}", moment)), line), folder)
               .code != 0;
         ++moment) {
      const Outcome rerun = shell(line, folder);
      ASSERT_EQ(rerun.code, 0) << line << " after moment " << moment << ": " << rerun.err;
      ASSERT_TRUE(snapshot(folder / "out") == whole) << line << " after moment " << moment;
    }
    EXPECT_GT(moment, 5) << line;
  }
}

TEST(Failure, WhatAKillLeftStaysOnceAnotherModelReadsIt) {
  const fs::path folder = folder_of(save_external(parse(Stack().layer("/h", 64).text())));
  const std::string line = "onnxsplit extract model.onnx -o out/part.onnx -q";
  ASSERT_EQ(shell(line + "; cp out/part.onnx copy; rm -r out", folder).code, 0);
  for (int moment = 1; !fs::exists(folder / "out/part.onnx.data"); ++moment)
    ASSERT_EQ(shell("rm -rf out; " + with_fault(fmt::format("kill{}", moment)) + line, folder).code, kKilled);

  ASSERT_FALSE(fs::exists(folder / "out/part.onnx"));
  fs::rename(folder / "copy", folder / "out/copy.onnx");
  EXPECT_EQ(shell("onnxsplit model.onnx -n 1 -o out && onnxsplit check out/copy.onnx", folder).code, 0);
}

TEST(Failure, CtrlCAndAFullDiskLeaveTheEarlierResult) {
  const std::map<std::string, int> cases = {{with_fault("interrupt"), 128 + SIGINT},
                                            {with_fault("full-at-once"), 1},
                                            {with_fault("full-later"), 1},
                                            {"ulimit -f 50; ", 1}};
  const auto earlier = result_of(kEarlierRun);
  for (const auto& [prefix, code] : cases) {
    const fs::path folder = folder_with_sample();
    EXPECT_EQ(shell(prefix + kLaterRun, folder).code, code) << prefix;
    EXPECT_THAT(snapshot(folder), SizeIs(1)) << prefix;
    const Outcome outcome = shell(fmt::format("{}; {}{}", kEarlierRun, prefix, kLaterRun), folder);
    EXPECT_EQ(outcome.code, code) << prefix;
    // Ctrl-C is no error, so it has no message.
    EXPECT_EQ(outcome.err.find("free some space") != std::string::npos, code == 1) << prefix << outcome.err;
    EXPECT_EQ(outcome.err.find("error:") != std::string::npos, code == 1) << prefix << outcome.err;
    EXPECT_TRUE(snapshot(folder / "out") == earlier) << prefix;
  }
}

TEST(Failure, AFileThatCannotMoveBringsTheOthersBack) {
  for (const char* held : {"held:out/split_1.onnx", "held:out/.onnxsplit-staging/split_1.onnx"}) {
    const fs::path folder = folder_with_sample();
    const Outcome outcome = shell(fmt::format("{}; {}{}", kEarlierRun, with_fault(held), kLaterRun), folder);
    EXPECT_THAT(outcome.err, HasSubstr("cannot replace out/split_1.onnx"));
    EXPECT_TRUE(snapshot(folder / "out") == result_of(kEarlierRun)) << held;
  }
}

TEST(Failure, AKernelThatCopiesLittleOrNothingChangesNoByte) {
  // With external data the blocks line up, so the kernel is asked.
  const std::string line = "onnxsplit source/split_0.onnx -n 2 -o out";
  const std::string prepare = "onnxsplit model.onnx -n 1 -o source --weights external; ";
  const auto expected = result_of(prepare + line);
  for (const char* fault : {"short", "unsupported", "copies-nothing"})
    EXPECT_TRUE(result_of(fmt::format("{}{}{}", prepare, with_fault(fault), line)) == expected) << fault;
}

TEST(Failure, SeveralModelsMayBeAnnotatedIntoOneFolderAtOnce) {
  EXPECT_THAT(result_of("mkdir out; seq 6 | xargs -P 6 -I{} onnxsplit shapes model.onnx -o out/{}.onnx"),
              SizeIs(6));
}

TEST(Failure, RunsThatRaceLeaveOneWholeResult) {
  const auto left =
      result_of(fmt::format("for round in 1 2 3; do {} & {} & done; wait", kEarlierRun, kLaterRun));
  EXPECT_TRUE(left == result_of(kEarlierRun) || left == result_of(kLaterRun));
}

TEST(Failure, WithNoFileLocksASecondRunIsStillRefused) {
  EXPECT_TRUE(result_of(with_fault("no-locks") + kLaterRun) == result_of(kLaterRun));

  // The first run stops at each write. The second has no locks either, or comes from a machine that does.
  for (const std::string& second : {with_fault("no-locks"), std::string()}) {
    const fs::path folder = folder_with_sample();
    const Outcome outcome = shell(fmt::format(R"({}{} & first=$!
        until [[ $(cut -d' ' -f3 /proc/$first/stat) == T ]]; do sleep 0.01; done
        {}{}; code=$?
        # A signal to a process that is not stopped can hang LeakSanitizer at its exit.
        while kill -0 $first 2>/dev/null; do
          [[ $(cut -d' ' -f3 /proc/$first/stat 2>/dev/null) != T ]] || kill -CONT $first
        done
        exit $code)",
                                              with_fault("no-locks-stop"), kLaterRun, second, kEarlierRun),
                                  folder);
    EXPECT_EQ(outcome.code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("another run is writing"));
    EXPECT_TRUE(snapshot(folder / "out") == result_of(kLaterRun));
  }
}

TEST(Failure, AFailedRunLeavesNoReportAndKeepsTheEarlierOne) {
  for (const std::string& fault : {with_fault("full-at-once"), with_fault("interrupt")}) {
    const fs::path folder = folder_with_sample();
    EXPECT_NE(shell(fault + kLaterRun + " --report out/pages/plan.html", folder).code, 0);
    EXPECT_THAT(snapshot(folder), SizeIs(1));

    write_file(folder / "plan.html", "earlier");
    EXPECT_NE(shell(fault + kLaterRun + " --report plan.html", folder).code, 0);
    EXPECT_EQ(contents(folder / "plan.html"), "earlier");
    EXPECT_THAT(snapshot(folder), SizeIs(2));
  }
}

}  // namespace
}  // namespace onnxsplit::test
