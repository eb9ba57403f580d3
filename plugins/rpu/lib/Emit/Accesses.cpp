// Loads and stores. Addresses count bytes from a pointer parameter, in 32 bits.
// No lane that is masked off is touched.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::rpu {

static constexpr int64_t kHalfBytes = 2;

static void createIfElse(Builder &b, Value condition,
                         function_ref<void()> ifTrue,
                         function_ref<void()> ifFalse) {
  createIf(
      b, condition, {}, [&] { return ifTrue(), Values(); },
      [&] { return ifFalse(), Values(); });
}

Layout findContiguousLayout(Sizes shape, ValueRange strides) {
  Layout layout = Layout::getDense(shape);
  auto isContiguous = [&](Axis axis) {
    return axis && isConstantIntValue(strides[axis.dim], 1);
  };
  if (isContiguous(layout.threads) && !isContiguous(layout.lanes))
    std::swap(layout.threads, layout.lanes);
  return layout;
}

template <typename Op>
Emitter::Row Emitter::findRow(Op window, const Fragment &part, int64_t bytes) {
  auto word = [&](Value source) { return scalar(source).to(b.getI32Type()); };
  Row row{word(window.getBase()), i32(b, 0), i32(b, 0), i32(b, 1)};
  Expr isLive = boolean(b, true);
  Fragment own = pinToThread(part);
  for (auto [dim, index] : llvm::enumerate(own.origin)) {
    Expr stride = word(window.getStrides()[dim]) * bytes,
         begin = word(window.getLower()[dim]) - index,
         end = word(window.getUpper()[dim]) - index;
    row.address = row.address + stride * index;
    if (int(dim) == part.lanes.dim)
      row = {row.address, stride, begin.max(0), end.min(part.lanes.extent)};
    else
      isLive = isLive & (begin <= 0) & (end > 0);
  }
  row.end = isLive.select(row.end, i32(b, 0));
  return row;
}

/// Integers are read as the bits of up to four lanes.
Value Emitter::loadElement(Operation *access, Expr address, Expr isActive,
                           Value other) {
  Type type = other.getType();
  int64_t count = llvm::divideCeil(getElementBytes(type), kHalfBytes);
  auto load = [&]() -> Value {
    Value vector = AllocOp::create(b, 1);
    LoadOp::create(b, vector, pointers[access], address >> 1,
                   i32(b, (1 << count) - 1));
    if (type.isF16())
      return getLane(b, vector, i32(b, 0));
    Type whole = b.getIntegerType(count > 2 ? 64 : 32);
    Expr bits = Expr::constant(b, whole, 0);
    for (int lane = 0; lane < count; ++lane)
      bits =
          bits | (Expr(b, BitsOp::create(b, getLane(b, vector, i32(b, lane))))
                      .unsignedTo(whole)
                  << 16 * lane);
    return (getElementBytes(type) == 1 ? bits >> (address & 1) * 8 : bits)
        .to(type);
  };
  return createIf(
      b, isActive, type, [&] { return Values{load()}; },
      [&] { return Values{other}; })[0];
}

Value Emitter::loadElement(Operation *access, const Fragment &part) {
  if (auto load = dyn_cast<tile::LoadOp>(access)) {
    Row row = findRow(load, part, getElementBytes(load.getType()));
    return loadElement(access, row.address, row.end > 0,
                       scalar(load.getPadding()));
  }
  auto gather = cast<tile::GatherOp>(access);
  Expr address = getElement(gather.getAddresses(), part).to(b.getI32Type());
  Expr isActive = getElement(gather.getMask(), part);
  // The mask of a thread past the edge may come from undefined lanes.
  if (part.threads)
    isActive = isActive & isInside(part);
  return loadElement(access, address, isActive,
                     getElement(gather.getOther(), part));
}

void Emitter::storeElement(Operation *access, Expr address, Expr isActive,
                           Value element) {
  createIf(b, isActive, [&] {
    StoreOp::create(b, copy(b, element), pointers[access], address >> 1,
                    i32(b, 1));
  });
}

/// Whether one instruction can move the live lanes of a row.
static Expr isPrefix(Expr stride, Expr begin, Expr end) {
  return (stride == kHalfBytes) & (begin == 0) & (end > 0);
}

template <typename Op> static void remarkLanes(Op window, Axis lanes) {
  if (!lanes)
    return;
  if (isConstantIntValue(window.getStrides()[lanes.dim], 1))
    remarkDone(window.getLoc(), "vectors",
               "the " + describeAccess(window) + " moves " +
                   Twine(lanes.extent) +
                   " contiguous elements at a time in each thread");
  else
    remarkDeclined(
        window.getLoc(), "vectors",
        "the stride of the " + describeAccess(window) + " along axis " +
            Twine(lanes.dim) +
            " is not known to be 1, and strided rows go one lane at a time",
        "make the tile's last dimension the one that is contiguous in memory");
}

void Emitter::emitLoad(tile::LoadOp load) {
  Stored target = reserve(load, chooseLayout(load));
  remarkLanes(load, target.layout.lanes);
  Value padding = scalar(load.getPadding());
  forEachFragment(b, target.shape, target.layout, [&](const Fragment &part) {
    Value to = target.locate(b, part.origin);
    if (!part.lanes)
      return (void)copy(b, loadElement(load, part), to);
    Row row = findRow(load, part, kHalfBytes);
    Expr isWhole = isPrefix(row.stride, row.begin, row.end);
    auto loadLanes = [&] {
      createLoop(row.begin, row.end, 1, [&](Expr lane) {
        Value element = loadElement(load, row.address + row.stride * lane,
                                    isWhole.like(true), padding);
        copyLanes(b, element, to, i32(b, 1) << lane);
      });
    };
    createIfElse(
        b, isWhole & (row.end == kSide),
        [&] {
          LoadOp::create(b, to, pointers[load], row.address >> 1, Value());
        },
        [&] {
          copy(b, padding, to);
          createIfElse(
              b, isWhole,
              [&] {
                Value vector = AllocOp::create(b, 1),
                      mask = (i32(b, 1) << row.end) - 1;
                LoadOp::create(b, vector, pointers[load], row.address >> 1,
                               mask);
                copyLanes(b, vector, to, mask);
              },
              loadLanes);
        });
  });
  stored[load] = target;
}

static constexpr StringLiteral kOnlyHalves = "the RPU can only store fp16";

void Emitter::emitStore(tile::StoreOp store) {
  Value tile = store.getValue();
  if (!isFloat(tile))
    return (void)refuse(store, kOnlyHalves);
  Layout layout = findContiguousLayout(getShape(tile), store.getStrides());
  remarkLanes(store, layout.lanes);
  forEachFragment(b, getShape(tile), layout, [&](const Fragment &part) {
    Value vector = getPlace(b, evaluate(tile, part));
    Row row = findRow(store, part, kHalfBytes);
    createIf(b, isInside(part) & (row.begin < row.end), [&] {
      createIfElse(
          b, isPrefix(row.stride, row.begin, row.end),
          [&] {
            StoreOp::create(b, vector, pointers[store], row.address >> 1,
                            (i32(b, 1) << row.end) - 1);
          },
          [&] {
            // All threads must ask for the same lane at once.
            createLoop(i32(b, 0), i32(b, part.lanes.extent), 1, [&](Expr lane) {
              storeElement(store, row.address + row.stride * lane,
                           (lane >= row.begin) & (lane < row.end),
                           getLane(b, vector, lane));
            });
          });
    });
  });
  FenceOp::create(b);
}

void Emitter::emitScatter(tile::ScatterOp scatter) {
  Value tile = scatter.getValue();
  if (!isFloat(tile))
    return (void)refuse(scatter, kOnlyHalves);
  forEachFragment(
      b, getShape(tile), Layout::getDense(getShape(tile)),
      [&](const Fragment &part) {
        Value vector = evaluate(tile, part);
        createLoop(i32(b, 0), i32(b, part.lanes.extent), 1, [&](Expr lane) {
          Fragment column = part.at(&Layout::lanes, lane);
          Expr address =
              getElement(scatter.getAddresses(), column).to(b.getI32Type());
          Expr isActive = getElement(scatter.getMask(), column);
          storeElement(scatter, address, isActive & isInside(part),
                       getLane(b, vector, lane));
        });
      });
  FenceOp::create(b);
}

} // namespace flagtree::rpu
