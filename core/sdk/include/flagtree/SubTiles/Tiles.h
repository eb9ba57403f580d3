#ifndef FLAGTREE_SUBTILES_TILES_H
#define FLAGTREE_SUBTILES_TILES_H

#include "flagtree/SubTiles/Costs.h"
#include "flagtree/SubTiles/Division.h"
#include "flagtree/SubTiles/Scratchpad.h"
#include "flagtree/Transforms/TileEmitter.h"

#include <map>

namespace flagtree {

/// Where a tile is. It may be in both places.
struct Place {
  mlir::Value tensor;
  std::optional<Window> window;
  /// Where the tile got its tensor: after an operation, or at a block's start.
  mlir::Block *block = nullptr;
  mlir::Operation *after = nullptr;
};

/// Knows where the tiles of the source kernel are, and gives any part of them.
class Tiles {
public:
  Tiles(TileEmitter &emitter, Scratchpad &memory)
      : b(emitter.b), emitter(emitter), memory(memory), limit(memory.limit) {}

  bool isSmall(Sizes shape) const { return flagtree::isSmall(shape, limit); }

  // Tiles.cpp: places.
  /// What this core holds of a tile that is halved along `axis`, or whole.
  Slice getOwnPart(Sizes shape, int axis) const;
  Slice getOwnPart(mlir::Value tile) const {
    return getOwnPart(getShape(tile), division.getAxis(tile));
  }
  /// Where `buffer` is for `value`: the halves of a tile lie together.
  Window locate(mlir::Value value, const Window &buffer) const {
    return division.isHalved(value) ? memory.share(buffer) : buffer;
  }
  void setTensor(mlir::Value tile, mlir::Value tensor);
  /// Gives `tiles`, of one shape, a place that `compute` fills slice by slice.
  void define(mlir::ValueRange tiles,
              llvm::function_ref<Values(const Slice &)> compute);
  /// Says that a tile, or a scalar, is in `window`. A small one is fetched.
  void defineFrom(mlir::Value source, const Window &window);
  /// Stores the results of a sliceable operation, or of a reshape.
  void store(mlir::Operation *op);
  /// Returns the shape of the sub-tiles in which it did so.
  Shape write(const Window &target, mlir::Value tile, const Slice &part);
  Shape write(const Window &target, mlir::Value tile) {
    return write(target, tile, getOwnPart(tile));
  }
  void copy(const Window &target, const Window &source);
  /// The window of a tile, if it has one or only rearranges one that does.
  std::optional<Window> findWindow(mlir::Value tile);
  /// A window of the whole tile in the spill area.
  Window spill(mlir::Value tile);
  /// A place from which `read` can take single elements.
  Place getPlace(mlir::Value tile);
  mlir::Value read(const Place &place, Sizes shape, mlir::ValueRange indices);
  /// Remarks that a tile of `shape` is in the spill area for its size.
  void remarkSpill(Sizes shape);
  /// Reports an error, and gives the results of `op` placeholders.
  void refuse(mlir::Operation *op, const llvm::Twine &reason);

  // Slices.cpp: computing parts of tiles.
  Values slice(mlir::ValueRange tiles, const Slice &part);
  /// Applies a block of scalar operations to each element of `tensors`. Outside
  /// `mask`, it has no effects, and its results are unspecified.
  Values map(mlir::Block &block, mlir::ValueRange tensors, const Slice &part,
             mlir::Value mask = {});

  // Reductions.cpp.
  void reduce(tile::ReduceOp reduce);
  // Scans.cpp.
  void scan(tile::ScanOp scan);

  Builder &b;
  TileEmitter &emitter;
  Scratchpad &memory;
  const int64_t limit;
  Division division;
  llvm::DenseMap<mlir::Value, Place> places;
  /// What `linalg.index` gives, while `map` goes one element at a time.
  Values position;

private:
  Window allocate(mlir::Value tile);
  void storeReshaped(mlir::Operation *op);
  void storeInterleaved(mlir::Operation *op);
  /// In Picks.cpp. False if `op` is no gather, or must go element by element.
  bool storePicked(mlir::Operation *op);
  bool scanOnChip(tile::ScanOp scan);
  void scanInSpillArea(tile::ScanOp scan);
  mlir::Value getSlice(mlir::Value tile, const Slice &part);
  Values compute(mlir::Operation *op, const Slice &part);
  Values computeGeneric(mlir::linalg::GenericOp generic, const Slice &part);
  Values vectorize(mlir::Block &block, mlir::IRMapping &tensors,
                   const Slice &part);
  Values reduceTree(mlir::Block &combiner, Values tensors, Shape sizes,
                    int64_t axis);

  /// The slices that the current call of `slice` has computed.
  std::map<llvm::SmallVector<intptr_t>, mlir::Value> slices;
};

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_TILES_H
