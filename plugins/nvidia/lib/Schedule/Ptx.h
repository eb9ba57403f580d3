// The inline PTX that synchronises the producer with the consumers. Triton's
// own operations for this would make all consumer warps wait for each other.

#ifndef FLAGTREE_NVIDIA_SCHEDULE_PTX_H
#define FLAGTREE_NVIDIA_SCHEDULE_PTX_H

#include "flagtree/Support/Builders.h"

namespace flagtree::nvidia::ptx {

constexpr int64_t kWarpSize = 32, kGroupWarps = 4, kBarrierBytes = 8;
/// `cp.async` copies no less.
constexpr int64_t kLeastAsyncBytes = 4;

/// `text` refers to `operands` from `$1` on.
void emit(Builder &b, const llvm::Twine &text, mlir::ValueRange operands = {});

Expr getThread(Builder &b);

/// The `i32` address of a view of shared memory.
Expr getAddress(Builder &b, mlir::Value view);

void initBarrier(Builder &b, mlir::Value barrier, int64_t arrivals);
/// Waits for the end of the phase of `barrier` that has `parity`.
void waitBarrier(Builder &b, mlir::Value barrier, mlir::Value parity);
/// Arrives at `barrier` once for each warp, if `condition` holds.
void arriveAsWarp(Builder &b, mlir::Value barrier, mlir::Value condition);

/// Orders this thread's writes to shared memory with wgmma and TMA.
void fenceShared(Builder &b);

/// Starts a TMA load into `view`. One thread of the warp issues it, and
/// `barrier` is signalled when the data has arrived.
void loadTile(Builder &b, mlir::Value descriptor, mlir::ValueRange indices,
              mlir::Value view, mlir::Value barrier);
/// Starts a TMA store. Only one thread may run this.
void storeTile(Builder &b, mlir::Value descriptor, mlir::ValueRange indices,
               mlir::Value view);

} // namespace flagtree::nvidia::ptx

#endif // FLAGTREE_NVIDIA_SCHEDULE_PTX_H
