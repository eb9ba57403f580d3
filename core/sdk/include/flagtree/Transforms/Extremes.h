#ifndef FLAGTREE_TRANSFORMS_EXTREMES_H
#define FLAGTREE_TRANSFORMS_EXTREMES_H

#include "flagtree/Dialect/Tile/Utils.h"

namespace flagtree {

/// If `reduce` finds a maximum or a minimum, and perhaps its first index,
/// rewrites it as reductions of one operation each, which chips have.
/// With `isInOrder`, a combiner that leaves ties to the order is not rewritten.
void simplifyExtremum(Builder &b, tile::ReduceOp reduce, bool isInOrder);

} // namespace flagtree

#endif // FLAGTREE_TRANSFORMS_EXTREMES_H
