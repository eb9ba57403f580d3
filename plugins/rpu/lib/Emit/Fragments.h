// How tiles are cut into fragments: one vector in each thread.

#ifndef FLAGTREE_RPU_EMIT_FRAGMENTS_H
#define FLAGTREE_RPU_EMIT_FRAGMENTS_H

#include "Passes/Passes.h"

namespace flagtree::rpu {

using Sizes = llvm::ArrayRef<int64_t>;

/// What the threads, or the lanes, count: up to four bits of one index of a
/// tile. Without a dimension they all hold the same. Past `extent` they hold
/// anything.
struct Axis {
  int dim = -1, shift = 0;
  int64_t extent = 1;

  static Axis along(Sizes shape, int dim, int shift = 0);
  explicit operator bool() const { return dim >= 0; }
  bool operator==(const Axis &other) const {
    return dim == other.dim && shift == other.shift;
  }
};

/// The mask of one lane, or of all if they hold the same.
inline Expr selectLane(Axis lanes, Expr lane) {
  return lanes ? lane.like(1) << lane : lane.like(0xffff);
}

struct Layout {
  Axis threads, lanes;

  /// Rows on threads and columns on lanes. A single dimension takes both.
  static Layout getDense(Sizes shape);
  /// How many indices of `dim` one fragment covers.
  int64_t getSpan(int dim) const;
  int64_t countFragments(Sizes shape) const;
};

struct Fragment : Layout {
  /// The `i32` indices of its first element.
  Values origin;
  /// False if those differ between threads, which only integers allow.
  bool isUniform = true;

  /// The part of this fragment that one thread, or one lane, holds.
  Fragment at(Axis Layout::*axis, Expr position) const;
  /// The same elements of a tile whose dimension `i` is our `dims[i]`, or has
  /// one index where that is -1.
  Fragment permute(Builder &b, llvm::ArrayRef<int64_t> dims) const;
};

void forEachFragment(Builder &b, Sizes shape, Layout layout,
                     llvm::function_ref<void(const Fragment &)> body);

/// The indices in `to` of the element that has `indices` in `from`.
Values reindex(Builder &b, mlir::ValueRange indices, Sizes from, Sizes to);

constexpr int kPlaneBits = 10;

/// A tile in vector memory.
struct Stored {
  mlir::Value first;
  Sizes shape;
  Layout layout;
  /// Whether its lanes are `f32`, which only the matrix unit reads.
  bool isWide = false;

  /// Integers are cut into planes of `kPlaneBits`, each held as the fraction of
  /// a float.
  int planes = 1;

  static Stored allocate(Builder &b, Sizes shape, Layout layout,
                         bool isWide = false);
  /// Room for the elements of `tile`.
  static Stored allocateFor(Builder &b, mlir::Value tile, Layout layout);
  Stored getPlane(Builder &b, int plane) const;
  /// The vector that holds the element at `origin`.
  mlir::Value locate(Builder &b, mlir::ValueRange origin) const;
};

} // namespace flagtree::rpu

#endif // FLAGTREE_RPU_EMIT_FRAGMENTS_H
