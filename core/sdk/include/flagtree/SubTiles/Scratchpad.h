#ifndef FLAGTREE_SUBTILES_SCRATCHPAD_H
#define FLAGTREE_SUBTILES_SCRATCHPAD_H

#include "flagtree/SubTiles/Window.h"

namespace flagtree {

/// A reduction that the chip has.
struct NativeReduction {
  /// It works in this type, which may be wider than the tile's.
  mlir::Type element;
  std::function<mlir::Value(mlir::Value, mlir::Value)> combine;
  /// Reduces one dimension of a tensor. Reducing the only one gives a scalar.
  std::function<mlir::Value(mlir::Value, int64_t)> reduce;
};

/// How a chip moves sub-tiles between its scratchpad and global memory, part of
/// which is each core's *spill area*. Tensors are as `Shapes.h` describes them.
class Scratchpad {
public:
  /// The names are for messages. A tile of `limit` elements fits.
  Scratchpad(Builder &b, llvm::StringRef chipName, llvm::StringRef name,
             int64_t limit)
      : b(b), chipName(chipName), name(name), limit(limit),
        mayWrite(boolean(b, true)) {}
  virtual ~Scratchpad() = default;

  /// A dense buffer in the spill area, with `inner` as its last dimension if
  /// that is given. More `copies` follow it.
  Window allocate(Sizes shape, mlir::Type element, int inner = -1,
                  int64_t copies = 1);
  /// The same buffer for all who ask alike, and so only for a moment's use.
  Window allocateTemporary(Sizes shape, mlir::Type element, int inner);
  int64_t getSpilledBytes() const;

  /// `argument` is one of the source kernel, and `address` its value.
  virtual Root getRoot(mlir::BlockArgument argument, mlir::Value address) = 0;
  virtual Root getSpillRoot(mlir::Type element) = 0;

  virtual mlir::Value load(const Window &window) = 0;
  virtual void store(const Window &window, mlir::Value tensor) = 0;
  /// A load and a store of one dimension, with nothing computed between them.
  virtual void copyRun(const Window &target, const Window &source) {
    store(target.asStored(b), load(source.asStored(b)));
  }
  /// With `uncached`, a copy or another core may have written the element.
  virtual mlir::Value loadScalar(const Window &window, mlir::ValueRange indices,
                                 bool uncached) = 0;
  /// Waits for every copy that this core has begun.
  virtual void barrier() = 0;
  virtual std::optional<NativeReduction>
  findReduction(mlir::Block &combiner) = 0;

  // The next two are for a chip that sets `pairIndex`.
  /// A window of the spill area in the part of it that both cores use.
  virtual Window share(Window window) { return window; }
  /// Waits until both cores have come here, and their copies have ended.
  virtual void meet() {}

  /// Whether `pick` takes tensors of `element`.
  virtual bool canPick(mlir::Type element) const { return false; }
  /// From each row of `tensor`, the elements at that row's `i32` `indices`.
  virtual mlir::Value pick(mlir::Value tensor, mlir::Value indices) {
    return {};
  }

  // The next three go through the spill area, unless the chip can do better.
  // `tensor` stands for a tile of `sizes`.
  virtual mlir::Value transpose(mlir::Value tensor, Sizes sizes, Sizes order);
  virtual std::array<mlir::Value, 2> halve(mlir::Value tensor, Sizes sizes,
                                           int64_t axis);
  /// Builds tensors from scalars, one element at a time.
  virtual Values generate(Sizes sizes, mlir::TypeRange elements,
                          llvm::function_ref<Values(mlir::ValueRange)> compute);

  Builder &b;
  const llvm::StringRef chipName, name;
  const int64_t limit;
  /// False on a core that repeats another's work, and must not write results.
  Expr mayWrite;
  /// 0 or 1, if two cores divide the tiles between them as `Division.h` says.
  mlir::Value pairIndex;
  /// Whether addresses and masks must not come from elements of tensors.
  bool readsIndicesFromMemory = false;
  /// If set, rows of at least so many bytes can be taken from a tensor, and put
  /// into one.
  std::optional<int64_t> shortestRowBytes;

private:
  llvm::SmallVector<std::pair<std::tuple<Shape, mlir::Type, int>, int64_t>, 0>
      temporaries;
  int64_t spilledBytes = 0;
};

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_SCRATCHPAD_H
