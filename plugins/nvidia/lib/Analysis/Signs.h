// Triton's AxisInfo derives the contiguity and constancy of `arith.divsi` and
// `arith.remsi` as if no dividend were negative.

#ifndef FLAGTREE_NVIDIA_ANALYSIS_SIGNS_H
#define FLAGTREE_NVIDIA_ANALYSIS_SIGNS_H

#include "Plan/LaunchPlan.h"

namespace flagtree::nvidia {

bool isSignedTileDivision(mlir::Operation *op);

/// Whether `sum` subtracts, or has a negative constant or an argument of the
/// kernel among its terms. These are the usual ways to a negative index.
bool mayShiftBelowZero(mlir::Value sum);

/// A condition that the launcher can check, under which no dividend of
/// `division` is negative, or null. It may leave dead code.
mlir::Value buildSignCheck(mlir::Operation *division, LaunchPlan &plan);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_SIGNS_H
