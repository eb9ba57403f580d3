// The vendor's compiler turns a `linalg.reduce` with any longer combiner into a
// plain one, so it only gets single operations. Other combiners, and scans, run
// on whole vectors in a logarithmic number of steps.

#include "Fit/Emitter.h"

using namespace mlir;

namespace flagtree::ascend {

namespace {
/// A reduction that the vector unit has, perhaps in a wider type.
struct Native {
  StringRef name;
  Type element;
  /// It passes over NaN, which the vector unit does not.
  bool ignoresNaN = false;
};
} // namespace

static std::optional<Native> findNative(Block &combiner) {
  using namespace arith;
  Operation *op = getOnlyOperation(combiner);
  if (!op)
    return std::nullopt;
  Type element = op->getResult(0).getType(),
       i32 = IntegerType::get(op->getContext(), 32);
  Type f32 = Float32Type::get(op->getContext());
  if (isa<AddFOp, MulFOp, MaximumFOp, MinimumFOp>(op))
    return Native{op->getName().getStringRef(), f32};
  if (isa<MaxNumFOp, MinNumFOp>(op))
    return Native{isa<MaxNumFOp>(op) ? MaximumFOp::getOperationName()
                                     : MinimumFOp::getOperationName(),
                  f32, true};
  // Extended by its sign, true is the lesser boolean.
  if (element.isInteger(1) && isa<AndIOp, OrIOp>(op))
    return Native{isa<AndIOp>(op) ? MaxSIOp::getOperationName()
                                  : MinSIOp::getOperationName(),
                  i32};
  if (isa<AddIOp, MaxSIOp, MinSIOp>(op))
    return Native{op->getName().getStringRef(),
                  element.isInteger(64) ? element : i32};
  return std::nullopt;
}

static Value reduceNatively(Builder &b, const Native &native, Value tensor,
                            int64_t dim) {
  Expr all(b, tensor);
  if (!native.ignoresNaN)
    return createReduction(b, native.name, all, dim);
  bool isMax = native.name == arith::MaximumFOp::getOperationName();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Expr isNumber = all == all;
  Expr extreme(
      b,
      createReduction(
          b, native.name,
          isNumber.select(all, all.like(isMax ? -kInfinity : kInfinity)), dim));
  Expr anyNumber(b, createReduction(b, arith::MaximumFOp::getOperationName(),
                                    isNumber.select(all.like(1), all.like(0)),
                                    dim));
  return (anyNumber > 0)
      .select(extreme, extreme.like(std::numeric_limits<double>::quiet_NaN()));
}

/// Where `axis` of a tile of `sizes` is in the tensor that stands for it.
static int64_t squeezeAxis(Sizes sizes, int64_t axis) {
  return axis - llvm::count(sizes.take_front(axis), 1);
}

Values Emitter::reduceTree(Block &combiner, Values tensors, Shape sizes,
                           int64_t axis) {
  while (sizes[axis] > 1) {
    Shape whole = sizes;
    sizes[axis] /= 2;
    Values halves(2 * tensors.size());
    for (auto [index, tensor] : llvm::enumerate(tensors)) {
      Type element = getElementTypeOrSelf(tensor);
      std::optional<Window> home;
      if (element.isInteger(1) ||
          squeeze(sizes).back() * getElementBytes(element) < kBlockBytes ||
          squeeze(whole).size() == 3 ||
          countElements(Sizes(sizes).drop_front(axis)) == 1)
        memory.store(*(home = memory.allocate(whole, element)), tensor);
      for (int side : {0, 1}) {
        Slice half = getWhole(b, sizes);
        half.offsets[axis] = i64(b, side * sizes[axis]);
        Shape offsets(getShape(tensor).size(), 0), lengths(getShape(tensor));
        offsets[squeezeAxis(whole, axis)] = side * sizes[axis];
        lengths[squeezeAxis(whole, axis)] = sizes[axis];
        halves[side * tensors.size() + index] =
            home ? memory.load(home->slice(b, half))
                 : tensor::ExtractSliceOp::create(
                       b, getTensorType(sizes, element), tensor, ValueRange(),
                       ValueRange(), ValueRange(), offsets, lengths,
                       Shape(offsets.size(), 1));
      }
    }
    tensors = map(combiner, halves, getWhole(b, sizes));
  }
  return tensors;
}

void Emitter::emitReduce(tile::ReduceOp reduce) {
  Block &combiner = reduce.getCombiner().front();
  std::optional<Native> native = findNative(combiner);
  int64_t axis = reduce.getAxis();
  Shape shape(getShape(reduce.getOperand(0))),
      chunk = getChunk(shape, plan.getLimit());
  if (native)
    remarkDone(reduce.getLoc(), "vector unit",
               "the reduction is a built-in one");
  else
    remarkDeclined(reduce.getLoc(), "vector unit",
                   "it has no such reduction, so this one is a tree of "
                   "elementwise operations");
  if (chunk != shape)
    remarkDone(reduce.getLoc(), "sub-tiles",
               "the " + describeShape(shape) + " tile is reduced in " +
                   describeShape(chunk) + " parts");
  TypeRange elements = combiner.getTerminator()->getOperandTypes();

  auto fetch = [&](const Slice &part) {
    Values tensors = slice(reduce.getInputs(), part);
    return native ? Values{Expr(b, tensors[0]).to(native->element)} : tensors;
  };
  auto combine = [&](Values sums, const Slice &part) -> Values {
    llvm::append_range(sums, fetch(part));
    if (!native)
      return map(combiner, sums, part);
    StringRef name = native->ignoresNaN
                         ? combiner.front().getName().getStringRef()
                         : native->name;
    return b.create(b.getLoc(), b.getStringAttr(name), sums, sums[0].getType())
        ->getResults();
  };
  // Gives tensors, or a scalar where the vector unit does.
  auto reduceLines = [&](Slice part) -> Values {
    part.sizes[axis] = chunk[axis];
    Values sums = fetch(part);
    if (chunk[axis] < shape[axis])
      sums = carryThroughLoop(i64(b, chunk[axis]), i64(b, shape[axis]),
                              chunk[axis], sums,
                              [&](Expr offset, ValueRange sofar) {
                                part.offsets[axis] = offset;
                                return combine(sofar, part);
                              });
    if (!native)
      return reduceTree(combiner, sums, chunk, axis);
    if (chunk[axis] > 1)
      sums = {reduceNatively(b, *native, sums[0], squeezeAxis(chunk, axis))};
    return {Expr(b, sums[0]).to(elements[0])};
  };
  auto asTensor = [&](Value value) {
    return isTile(value) ? value : createSplat(b, value, 1);
  };

  Shape lines = shape, someLines = chunk;
  lines[axis] = someLines[axis] = 1;
  if (lines == someLines) {
    for (auto [result, value] : llvm::zip_equal(
             reduce.getResults(), reduceLines(getWhole(b, lines)))) {
      if (isTile(result))
        setTensor(result, asTensor(value));
      else
        scalars.map(result, isTile(value) ? extractOnly(b, value) : value);
    }
    return;
  }
  SmallVector<Window, 1> homes;
  for (Type element : elements)
    homes.push_back(memory.allocate(lines, element));
  forEachChunk(b, lines, someLines, [&](const Slice &part) {
    for (auto [home, value] : llvm::zip_equal(homes, reduceLines(part)))
      memory.store(home.slice(b, part), asTensor(value));
  });
  for (auto [result, home] : llvm::zip_equal(reduce.getResults(), homes))
    defineFrom(result, home.reshape(b, getShape(result)));
}

/// Step `s` combines each element with the one that is `2^s` before it.
void Emitter::emitScan(tile::ScanOp scan) {
  int64_t axis = scan.getAxis();
  Sizes shape = getShape(scan.getOperand(0));
  int64_t length = shape[axis], steps = llvm::Log2_64(length),
          count = countElements(shape);
  SmallVector<Window, 1> homes;
  for (Value input : scan.getInputs()) {
    homes.push_back(
        memory.allocate(shape, getElementTypeOrSelf(input), -1, /*copies=*/2));
    write(homes.back(), input);
  }
  auto getCopy = [&](Window home, Expr step) {
    home.offset = (step & 1) * count + home.offset;
    return home;
  };
  createLoop(i64(b, 0), i64(b, steps), 1, [&](Expr step) {
    Expr distance = i64(b, 1) << step, rest = i64(b, length) - distance;
    forEachChunk(
        b, shape, getChunk(shape, plan.getLimit()), [&](const Slice &part) {
          Values earlier, own;
          for (const Window &home : homes) {
            Window from = getCopy(home, step), moved = from;
            moved.offset = (scan.getReverse() ? distance : -distance) *
                               from.strides[axis] +
                           from.offset;
            (scan.getReverse() ? moved.upper : moved.lower)[axis] =
                scan.getReverse() ? rest : distance;
            earlier.push_back(memory.load(moved.slice(b, part)));
            own.push_back(memory.load(from.slice(b, part)));
          }
          Expr positions(b, createPositions(b, part, axis));
          Value edge = createSplat(
              b, (scan.getReverse() ? rest : distance).to(b.getI32Type()),
              part.sizes);
          Expr hasEarlier =
              scan.getReverse() ? positions < edge : positions >= edge;
          llvm::append_range(earlier, own);
          for (auto [home, combined, kept] : llvm::zip_equal(
                   homes,
                   map(scan.getCombiner().front(), earlier, part, hasEarlier),
                   own))
            memory.store(getCopy(home, step + 1).slice(b, part),
                         hasEarlier.select(combined, kept));
        });
  });
  for (auto [result, home] : llvm::zip_equal(scan.getResults(), homes))
    defineFrom(result, getCopy(home, i64(b, steps)));
}

} // namespace flagtree::ascend
