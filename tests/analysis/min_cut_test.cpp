#include "analysis/min_cut.h"

#include <random>

#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(MinCut, CutsTheNarrowestPlaceAndOnATieTheLatest) {
  Network network;
  size_t previous = Network::kSource;
  for (const int64_t capacity : {5, 2, 9, 2}) {
    const size_t next = network.add_vertex();
    network.add_edge(std::exchange(previous, next), next, capacity);
  }
  network.add_edge(previous, Network::kSink, 7);
  EXPECT_THAT(network.sink_side(), ElementsAre(false, true, false, false, false, true));
}

TEST(MinCut, ASweepChangesNoResult) {
  std::mt19937 random(3);
  for (int round = 0; round < 20; ++round) {
    Network network;
    for (uint32_t count = 0; count < 300; ++count) {
      const size_t vertex = network.add_vertex(random() % 4);
      network.add_edge(Network::kSource, vertex, random() % 9);
      network.add_edge(vertex, Network::kSink, random() % 9);
      for (size_t earlier = std::max<size_t>(vertex, 7) - 5; earlier < vertex; ++earlier) {
        network.add_edge(earlier, vertex, random() % 8 == 0 ? Network::kUncuttable : 0);
        network.add_edge(vertex, earlier, random() % 2);
      }
    }
    const std::vector<bool> plain = Network(network).sink_side();
    EXPECT_THAT(plain, AllOf(Contains(true).Times(testing::Gt(9)), Contains(false).Times(testing::Gt(9))));
    EXPECT_EQ(network.sink_side(10), plain);
  }
}

}  // namespace
}  // namespace onnxsplit::test
