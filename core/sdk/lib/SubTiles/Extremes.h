#ifndef FLAGTREE_LIB_SUBTILES_EXTREMES_H
#define FLAGTREE_LIB_SUBTILES_EXTREMES_H

#include "flagtree/Dialect/Tile/Utils.h"

namespace flagtree {

/// If `reduce` finds a maximum or a minimum, and perhaps its first index,
/// rewrites it as reductions of one operation each, which chips have.
void simplifyExtremum(Builder &b, tile::ReduceOp reduce);

} // namespace flagtree

#endif // FLAGTREE_LIB_SUBTILES_EXTREMES_H
