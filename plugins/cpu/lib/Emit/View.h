// Where the elements of a tile are.

#ifndef FLAGTREE_CPU_EMIT_VIEW_H
#define FLAGTREE_CPU_EMIT_VIEW_H

#include "Emit/Point.h"

namespace flagtree::cpu {

/// A tile in a dense, row-major buffer. Booleans take a byte each.
struct View {
  /// Elements whose index along the lane dimension is below `length` are not
  /// in the buffer, but in the kernel's own memory, contiguous along it.
  struct Head {
    mlir::Value data;
    Values strides;
    mlir::Value length;
    /// Whether what follows it in memory is likely to be wanted next.
    bool isSequential = true;
    /// For short rows: the bytes to the same place in the tile that is likely
    /// to be wanted next.
    mlir::Value toNextTile = {};
  };

  /// A new buffer for a tile of `type`, until the end of the current block.
  static View allocate(Builder &b, mlir::Type type, int64_t copies = 1);

  /// Gives a scalar if `point` has one lane.
  mlir::Value read(Builder &b, const Point &point) const;
  /// Each index is a scalar or a vector. The view must be whole.
  mlir::Value gather(Builder &b, mlir::ValueRange indices) const;
  /// The lanes of `point` must be neighbours in memory.
  void write(Builder &b, const Point &point, mlir::Value value) const;

  mlir::RankedTensorType type;
  mlir::Value data;
  std::optional<Head> head;
  /// If given, the tile has one dimension, and the buffer stops at this index.
  /// Its last vector, of the widest loop, holds the value of all later
  /// elements.
  mlir::Value end = {};

  bool isWhole() const { return data && !head && !end; }
};

/// A matrix with a stride of 1 along one of its dimensions.
struct StridedMatrix {
  /// A pointer.
  mlir::Value data;
  mlir::Value rowStride, columnStride;
  /// For the kernel's own memory: `Factor::advance`.
  mlir::Value advance = {};
  /// Null, or whether `data` is the kernel's own memory.
  mlir::Value isInPlace = {};
};

/// Reads or writes a scalar or a vector at a pointer or an `i64` address.
mlir::Value loadFrom(Builder &b, mlir::Value address, mlir::Type type);
void storeTo(Builder &b, mlir::Value address, mlir::Value value);

/// Asks for the `bytes` that begin `distance` bytes after `pointer`.
void prefetch(Builder &b, mlir::Value pointer, mlir::Value distance,
              int64_t bytes, bool isWrite);

mlir::Value toPointer(Builder &b, mlir::Value address);

/// The address of the `i64` words `words`, in a new buffer.
mlir::Value createRecord(Builder &b, mlir::ValueRange words);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_EMIT_VIEW_H
