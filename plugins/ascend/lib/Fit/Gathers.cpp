// Accesses without a window: a block copy for each run, or where there are no
// runs, a loop over the elements. Neither touches a lane that is masked off.

#include "Fit/Emitter.h"
#include "Fit/Runs.h"

using namespace mlir;

namespace flagtree::ascend {

/// The vendor's compiler would make the cube core follow a walk that branches
/// on a tensor's elements, and that core cannot read the unified buffer.
Emitter::Place Emitter::getPlaceForElements(Value tile) {
  return core.isMixed ? Place{{}, spill(tile)} : getPlace(tile);
}

Emitter::Walk Emitter::planWalk(Operation *access, Type element,
                                int preferredDim) {
  Walk walk{access->getOperand(0), access->getOperand(1),
            getRoot(access, element), element};
  Sizes shape = getShape(walk.addresses);
  SmallVector<int> dims{-1};
  for (int dim = shape.size(); dim-- > 0;)
    if (shape[dim] > 1)
      dims.insert(dim == preferredDim ? dims.begin() : dims.end(), dim);

  // Tracing into a block that is thrown away shows what would be found.
  SetVector<Value> leaves;
  for (int dim : dims) {
    Block trial;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&trial);
    auto note = [&](Value source, ValueRange) -> Value {
      if (!isTile(source))
        return scalar(source);
      leaves.insert(source);
      return trial.addArgument(getElementTypeOrSelf(source), b.getLoc());
    };
    RunTracer tracer(b, plan, note, i64(b, 1));
    Values indices;
    for (size_t i = 0; i < shape.size(); ++i)
      indices.push_back(trial.addArgument(b.getI64Type(), b.getLoc()));
    Value slope = tracer.trace(walk.addresses, indices, dim).slope;
    tracer.trace(walk.mask, indices, dim);
    bool isContiguous =
        slope && isConstantIntValue(slope, getElementBytes(element));
    if (dim >= 0 && !tracer.isIrregular() &&
        (walk.dim < 0 || (isContiguous && !walk.isContiguous))) {
      walk.dim = dim;
      walk.isContiguous = isContiguous;
    }
  }
  for (Value leaf : leaves)
    walk.leaves[leaf] = getPlaceForElements(leaf);
  return walk;
}

void Emitter::remarkWalk(Operation *access, const Walk &walk) {
  if (countElements(getShape(walk.addresses)) == 1)
    return;
  if (walk.dim >= 0)
    remarkDone(access->getLoc(), "block copy",
               "the " + describeAccess(access) +
                   " is one copy for each evenly spaced run along axis " +
                   Twine(walk.dim));
  else
    remarkDeclined(
        access->getLoc(), "block copy",
        "the " + describeAccess(access) +
            " goes one element at a time, as its addresses or its mask are "
            "irregular along every axis",
        "give the tile an axis along which only tl.arange moves them");
}

Emitter::Walk Emitter::planFallback(Block &fallback, const Window &window) {
  Operation *access = fallback.getTerminator()->getPrevNode();
  for (Operation &op :
       llvm::make_range(fallback.begin(), access->getIterator()))
    emit(&op);
  return planWalk(access, window.getElement(), window.findUnitDim());
}

Emitter::Run Emitter::traceRun(const Walk &walk, ValueRange indices,
                               int64_t size, bool needsUnitStride) {
  auto readLeaf = [&](Value source, ValueRange at) -> Value {
    return isTile(source)
               ? read(walk.leaves.find(source)->second, getShape(source), at)
               : scalar(source);
  };
  Expr longest =
      walk.dim < 0
          ? i64(b, 1)
          : (i64(b, getShape(walk.addresses)[walk.dim]) - indices[walk.dim])
                .min(size);
  RunTracer tracer(b, plan, readLeaf, longest);
  Lane address = tracer.trace(walk.addresses, indices, walk.dim);
  Expr isActive(b, tracer.trace(walk.mask, indices, walk.dim).value),
      length = tracer.getLength();
  Expr stride = i64(b, 1);
  if (walk.dim >= 0 && !walk.isContiguous)
    stride = address.slope ? Expr(b, address.slope) >>
                                 llvm::Log2_64(getElementBytes(walk.element))
                           : i64(b, 0);
  if (needsUnitStride) {
    length = (stride == 1).select(length, i64(b, 1));
    stride = i64(b, 1);
  }
  Window window{walk.root,
                getOffset(b, walk.root, address.value),
                {stride},
                {i64(b, 0)},
                {length},
                {size},
                Expr::constant(b, walk.element, 0)};
  return {Values(indices), walk.dim, size,
          length,          isActive, window.onlyIf(isActive)};
}

void Emitter::forEachRun(const Walk &walk, bool needsUnitStride,
                         function_ref<void(const Run &)> body) {
  Sizes shape = getShape(walk.addresses);
  Shape row(shape.size(), 1);
  int64_t size = 1;
  if (walk.dim >= 0) {
    // The vendor's compiler gives each element of a strided copy a whole block.
    int64_t room =
        plan.getLimit() / (walk.isContiguous || needsUnitStride ? 2 : 8);
    size =
        std::min(row[walk.dim] = shape[walk.dim], std::max<int64_t>(room, 2));
  }
  forEachChunk(b, shape, row, [&](const Slice &part) {
    if (walk.dim < 0)
      return body(traceRun(walk, part.offsets, size, needsUnitStride));
    Values indices = part.offsets;
    createWhile(
        b, Value(i64(b, 0)),
        [&](ValueRange at) { return Expr(b, at[0]) < shape[walk.dim]; },
        [&](ValueRange at) {
          indices[walk.dim] = at[0];
          Run run = traceRun(walk, indices, size, needsUnitStride);
          body(run);
          return Values{run.length + at[0]};
        });
  });
}

Emitter::Place Emitter::getPlaceForRuns(const Walk &walk, Value value) {
  if (!isTile(value))
    return {createSplat(b, scalar(value), 1), {}};
  return walk.dim < 0 ? getPlaceForElements(value) : Place{{}, spill(value)};
}

Window Emitter::Run::within(const Window &whole) const {
  return whole.getRun(length.getBuilder(), indices, dim, length, size);
}

Value Emitter::readRun(const Place &place, Sizes shape, const Run &run) {
  if (run.dim < 0 && place.tensor)
    return createSplat(b, read(place, shape, run.indices), 1);
  return memory.load(run.within(*place.window));
}

void Emitter::gatherRuns(const Walk &walk, const Window &target,
                         Value padding) {
  forEachRun(walk, /*needsUnitStride=*/false, [&](const Run &run) {
    Window source = run.window;
    source.padding = padding;
    memory.store(run.within(target), memory.load(source));
  });
}

void Emitter::scatterRuns(const Walk &walk, const Place &source) {
  forEachRun(walk, /*needsUnitStride=*/false, [&](const Run &run) {
    createIf(b, run.isActive, [&] {
      memory.store(run.window.onlyIf({b, core.isLead}),
                   readRun(source, getShape(walk.addresses), run));
    });
  });
}

void Emitter::emitGather(tile::GatherOp gather) {
  Value result = gather.getResult();
  Type element = getElementTypeOrSelf(result);
  Walk walk = planWalk(gather, element);
  remarkWalk(gather, walk);
  // `flagtree-ascend-simplify-tiles` has made `other` the same in every lane.
  Value padding = gather.getOther();
  if (SplatElementsAttr splat; matchPattern(padding, m_Constant(&splat)))
    padding = arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
  else if (auto uniform = padding.getDefiningOp<tensor::SplatOp>();
           uniform || !isTile(padding))
    padding = scalar(uniform ? uniform.getInput() : padding);
  else
    return refuse(gather, "must have the same `other` in every lane");
  bool uncached = gather.getIsVolatile() || effects.mayFollow(gather, isWrite);
  auto loadElement = [&](ValueRange indices) {
    Run run = traceRun(walk, indices, 1, /*needsUnitStride=*/false);
    return createIf(
        b, run.isActive, element,
        [&] {
          return Values{
              memory.loadScalar(run.window, Value(i64(b, 0)), uncached)};
        },
        [&] { return Values{padding}; });
  };
  if (gather.getIsVolatile())
    memory.barrier();
  orderWalk(gather, walk, [&] {
    if (!isTile(result))
      return scalars.map(result, loadElement({})[0]);
    if (walk.dim >= 0) {
      Window home = memory.allocate(getShape(result), element, walk.dim);
      gatherRuns(walk, home, padding);
      return defineFrom(result, home);
    }
    define(result, [&](const Slice &part) {
      return generate(b, part.sizes, element, [&](ValueRange indices) {
        Values at;
        for (auto [start, index] : llvm::zip_equal(part.offsets, indices))
          at.push_back(Expr(b, start) + index);
        return loadElement(at);
      });
    });
  });
  // This also keeps a loop that only waits for another core.
  if (gather.getIsVolatile())
    memory.barrier();
}

void Emitter::emitScatter(tile::ScatterOp scatter) {
  Walk walk = planWalk(scatter, getElementTypeOrSelf(scatter.getValue()));
  remarkWalk(scatter, walk);
  Place source = getPlaceForRuns(walk, scatter.getValue());
  if (!isTile(walk.addresses))
    savePendingLoads(scatter, getElementWindow(scatter, walk.element),
                     boolean(b, true));
  orderWalk(scatter, walk, [&] { scatterRuns(walk, source); });
}

} // namespace flagtree::ascend
