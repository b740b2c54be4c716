#include "rewrite/divide_bounds.h"

#include "support/models.h"

namespace onnxsplit::test {
namespace {

TEST(PieceBounds, AreFewEvenAndAlignedWhereThatCostsNoPiece) {
  EXPECT_THAT(piece_bounds({.length = 100}, 70), ElementsAre(0, 48, 100));
  EXPECT_THAT(piece_bounds({.length = 100}, 50), ElementsAre(0, 50, 100));
  EXPECT_THAT(piece_bounds({.length = 100}, 100), ElementsAre(0, 100));
}

TEST(PieceBounds, KeepTheSpacing) {
  const Spacing spacing{.length = 203, .multiple = 4, .shortest = 65};
  EXPECT_EQ(finest_piece(spacing), 68);
  EXPECT_THAT(piece_bounds(spacing, 68), ElementsAre(0, 68, 136, 203));
  EXPECT_THAT(piece_bounds(spacing, 67), IsEmpty());
  EXPECT_EQ(finest_piece({.length = 129, .shortest = 65}), 129);
  EXPECT_EQ(finest_piece({.length = 10 * kMaxPieces}), 10);
}

}  // namespace
}  // namespace onnxsplit::test
