#include "analysis/min_cut.h"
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

}  // namespace
}  // namespace onnxsplit::test
