// TSan runs these, so each has real work for several threads.
#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "base/parallel.h"
#include "support/proving.h"
#include "support/splitting.h"

namespace onnxsplit::test {
namespace {

TEST(Threads, AreNoMoreThanTheJobsEvenWhereWorkIsSharedOutTwice) {
  for (const unsigned jobs : {1U, 3U}) {
    const JobLimit limit(jobs);
    std::mutex mutex;
    std::set<std::thread::id> threads;
    std::atomic<unsigned> begun = 0;
    for_each_in_parallel(12, [&](size_t) {
      // No task ends before each thread has one.
      for (++begun; begun < jobs;) std::this_thread::yield();
      for_each_in_parallel(4, [&](size_t) {
        const std::scoped_lock lock(mutex);
        threads.insert(std::this_thread::get_id());
      });
    });
    EXPECT_THAT(threads, SizeIs(jobs));
  }
}

TEST(Threads, HandAnErrorToTheCaller) {
  const JobLimit limit(4);
  const auto work = [](size_t index) {
    if (index == 7) fail<Error>("the seventh");
  };
  EXPECT_EQ(error_of([&] { for_each_in_parallel(100, work); }), "the seventh");
}

TEST(Threads, AnalyzeAndCutAsOneDoes) {
  for (const DimSizes& dims : {DimSizes(), DimSizes{{"batch_size", 1}}}) {
    const auto files = [&](unsigned jobs) {
      return snapshot(
          split_only(sample_model(), {.num_splits = 4, .settings = {.dims = dims}, .jobs = jobs}).folder);
    };
    EXPECT_TRUE(files(4) == files(1));
  }
}

TEST(Threads, FindEachDifferenceAmongManyWeights) {
  const JobLimit limit(4);
  onnx::ModelProto model = parse(Stack().layers("/h", 8, 512).text());
  const onnx::ModelProto source = model;
  EXPECT_THAT(verdict(source, model), is_proven());

  for (TensorProto& weight : *model.mutable_graph()->mutable_initializer())
    weight.mutable_raw_data()->back() ^= 1;
  EXPECT_THAT(verdict(source, model), differs("weight"));
}

}  // namespace
}  // namespace onnxsplit::test
