// Most rows of a gather or a scatter have one active run: the row of a table,
// up to its width. Only other rows are put together in the spill area, because
// a copy to the scratchpad may overwrite the elements beside it.

#include "flagtree/SubTiles/Walk.h"

using namespace mlir;

namespace flagtree {

bool Walk::canCopyRows() const {
  std::optional<int64_t> least = tiles.memory.shortestRowBytes;
  Sizes sizes = walked.sizes;
  return least && isContiguous && !element.isInteger(1) &&
         tiles.isSmall(sizes) &&
         countElements(sizes.drop_front(dim + 1)) == 1 &&
         sizes[dim] * getElementBytes(element) >= *least;
}

static Shape countRows(Shape sizes, int dim) {
  sizes[dim] = 1;
  return sizes;
}

Walk Walk::getRow(ValueRange indices) const {
  Walk row = *this;
  for (auto [axis, index] : llvm::enumerate(indices)) {
    row.walked.offsets[axis] = Expr(b, walked.offsets[axis]) + index;
    if (int(axis) != dim)
      row.walked.sizes[axis] = 1;
  }
  return row;
}

/// The window of this row's active run, and whether it has at most one.
std::pair<Window, Expr> Walk::traceOnlyRun() const {
  enum { Position, Count, Offset, Lower, Upper, Fields };
  int64_t size = walked.sizes[dim];
  Values found = createWhile(
      b, Values(Fields, i64(b, 0)),
      [&](ValueRange state) { return Expr(b, state[Position]) < size; },
      [&](ValueRange state) {
        Expr at(b, state[Position]);
        Values indices = walked.offsets;
        indices[dim] = at + indices[dim];
        Run run = traceRun(indices, size, /*needsUnitStride=*/false);
        Expr isActive = run.isActive, end = at + run.length;
        return Values{
            end, isActive.unsignedTo(b.getI64Type()) + state[Count],
            isActive.select(Expr(b, run.window.offset) - at, state[Offset]),
            isActive.select(at, state[Lower]),
            isActive.select(end, state[Upper])};
      });
  return {{root,
           found[Offset],
           {i64(b, 1)},
           {found[Lower]},
           {found[Upper]},
           {size},
           Expr::constant(b, element, 0)},
          Expr(b, found[Count]) <= 1};
}

/// A buffer that stands for each row of the tile in turn.
Window Walk::allocateRow() const {
  Shape sizes(walked.sizes.size(), 1);
  sizes[dim] = getShape(addresses)[dim];
  Window buffer = tiles.memory.allocateTemporary(sizes, element, dim);
  buffer.strides.assign(sizes.size(), i64(b, 0));
  buffer.strides[dim] = i64(b, 1);
  return buffer;
}

Value Walk::loadRows(Value padding) const {
  Scratchpad &memory = tiles.memory;
  Window buffer = allocateRow();
  auto loadRow = [&](const Values &indices, ValueRange tensor) {
    Walk row = getRow(indices);
    auto [window, isOneRun] = row.traceOnlyRun();
    window.padding = padding;
    createIf(b, !isOneRun, [&] {
      memory.barrier();
      row.gather(buffer, padding);
      memory.barrier();
    });
    Window joined = buffer.slice(b, row.walked).reshape(b, window.shape);
    return Values{insertRow(b,
                            memory.load(choose(isOneRun, window, joined, root)),
                            tensor[0], walked.sizes, indices)};
  };
  Value empty = createEmpty(b, getTensorType(walked.sizes, element));
  return createLoopNest(b, countRows(walked.sizes, dim), empty, loadRow)[0];
}

void Walk::writeRows(Value value, bool isAligned,
                     function_ref<void(const Window &, Value)> write) const {
  Scratchpad &memory = tiles.memory;
  Value tensor = tiles.slice(value, walked)[0];
  Window buffer = allocateRow();
  auto writeRow = [&](const Values &indices, ValueRange) {
    Walk row = getRow(indices);
    auto [window, isOneRun] = row.traceOnlyRun();
    if (isAligned) {
      isOneRun = isOneRun & (Expr(b, window.lower[0]) == 0);
      window.lower[0] = i64(b, 0);
    }
    Value elements = extractRow(b, tensor, walked.sizes, indices);
    write(window.onlyIf(isOneRun & memory.mayWrite), elements);
    createIf(b, !isOneRun, [&] {
      memory.barrier();
      memory.store(buffer.slice(b, row.walked), elements);
      row.forEachRun(/*needsUnitStride=*/true, [&](const Run &run) {
        createIf(b, run.isActive, [&] {
          write(run.window.onlyIf(memory.mayWrite),
                memory.load(run.within(buffer)));
        });
      });
      memory.barrier();
    });
    return Values();
  };
  createLoopNest(b, countRows(walked.sizes, dim), {}, writeRow);
}

} // namespace flagtree
