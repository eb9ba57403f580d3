#include "Emit/Window.h"

using namespace mlir;

namespace flagtree::cpu {

static constexpr int64_t kLongCopyBytes = 2048;

void Emitter::emitStore(tile::StoreOp op) {
  Value tile = op.getValue();
  Window window = getWindow(op, tile);
  if (lastKeeping)
    callRuntime(b, "forget_packed", window.record(index(0)));

  // The loops cover only the window, widened to whole vectors.
  ArrayRef<int64_t> shape = getShape(tile);
  SmallVector<Expr> lower, upper;
  for (auto [from, to, size] :
       llvm::zip_equal(window.lower, window.upper, shape)) {
    lower.push_back(window.guard.select(from, index(0)));
    upper.push_back(window.guard.select(to, index(size)));
  }
  int dim = window.laneDim();
  int64_t lanes = chooseLanes(window.rowSize(), machine.loopLanes());
  if (!window.remarkIfStrided(op) && lanes > 1)
    remarkDone(
        op.getLoc(), "vectors",
        "the store's rows are contiguous, and are computed and written " +
            Twine(lanes) + " elements at a time");
  Expr isDirect =
      window.hasContiguousRows() & ((lower[dim] & (lanes - 1)) == 0);
  Expr direct = isDirect.select(upper[dim] & -lanes, index(0));
  lower[dim] = lower[dim] & -lanes;

  // The C library's copy does not first read the cache lines that it
  // overwrites.
  if (std::optional<View::Head> source = views.lookup(tile).head;
      source && shape.size() == 1 &&
      shape[0] * getElementBytes(tile.getType()) >= kLongCopyBytes) {
    Expr count = (lower[0] == 0).select(direct.min(source->length), index(0));
    createIf(b, count > 0, [&] {
      callRuntime(b, "memmove",
                  {toPointer(b, window.base), source->data,
                   count * getElementBytes(tile.getType())});
    });
    lower[0] = lower[0].max(count);
  }

  View buffer = View::allocate(b, tile.getType()), target = buffer;
  target.head = window.getHead(direct);
  forEachVector(
      shape,
      [&](const Point &point) {
        target.write(b, point, Elements(*this).at(tile, point));
      },
      lower, upper);

  Expr isLeft = window.guard & (direct < upper[dim]);
  // With AVX2, AMD's masked store is slower than a few narrow ones.
  bool isMasked = machine.masks(getElementBits(window.type)) &&
                  (shape.size() == 1 || machine.vectorBytes == 64);
  if (lanes > 1 && (isMasked || shape.size() > 1)) {
    Expr isEdge = isLeft & isDirect & (window.lower[dim] <= direct);
    Expr count = upper[dim] - direct;
    lower[dim] = direct;
    upper[dim] = direct + lanes;
    Extents column(shape);
    column[dim] = lanes;
    auto writeEdge = [&](const Point &point) {
      Value address = window.getAddress(point);
      if (Value distance = window.findNextTile())
        prefetch(b, address, distance,
                 point.lanes * getElementBytes(window.type), /*isWrite=*/true);
      if (isMasked) {
        LLVM::MaskedStoreOp::create(b, buffer.read(b, point), address,
                                    window.findInRow(point),
                                    /*alignment=*/1);
        return;
      }
      for (int64_t width = lanes / 2; width > 0; width /= 2)
        createIf(b, (count & width) != 0, [&] {
          Point piece(point.indices, dim, width);
          piece.indices[dim] = direct + (count & -(2 * width));
          storeTo(b, window.getAddress(piece), buffer.read(b, piece));
        });
    };
    createIf(b, isEdge,
             [&] { forEachVector(column, writeEdge, lower, upper); });
    isLeft = isLeft & !isEdge;
  }
  createIf(b, isLeft, [&] {
    callRuntime(b, "write_window",
                {window.record(index(0)), buffer.data, direct});
  });
  if (!op.getFallback().empty())
    createIf(b, !window.guard, [&] {
      views[op.getFallback().getArgument(0)] = buffer;
      emitBlock(op.getFallback().front());
    });
}

} // namespace flagtree::cpu
