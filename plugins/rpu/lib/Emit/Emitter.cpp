#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::rpu {

/// These bound the recursion that computes a tile where it is used.
static constexpr int kMostFused = 16, kDeepestIntegers = 200;
/// A shorter single dimension is taken for that of a matrix's rows.
static constexpr int64_t kMostRows = 128;

bool isVectorOperation(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1 &&
         isFloat(op->getResult(0)) && llvm::all_of(op->getOperands(), isFloat);
}

Value Emitter::refuse(Operation *op, const Twine &reason, Type type) {
  auto call = dyn_cast<tile::MathOp>(op);
  std::string name = call ? "libdevice." + call.getFunction().str()
                          : op->getName().getStringRef().str();
  if (!std::exchange(isRefused, true))
    op->emitError(reason.str().empty()
                      ? "'" + name + "' is not supported on the RPU"
                      : reason.str());
  return Expr::constant(b, type ? getElementTypeOrSelf(type) : b.getF16Type(),
                        0);
}

Layout Emitter::chooseLayout(Value tile, int budget) {
  if (auto found = stored.find(tile); found != stored.end())
    return found->second.layout;
  Sizes shape = getShape(tile);
  Layout dense = Layout::getDense(shape);
  Operation *op = tile.getDefiningOp();
  if (auto load = dyn_cast_or_null<tile::LoadOp>(op))
    return findContiguousLayout(shape, load.getStrides());
  if (op && isVectorOperation(op) && budget > 0)
    return chooseLayout(*llvm::max_element(op->getOperands(),
                                           [&](Value first, Value second) {
                                             return stored.contains(first) <
                                                    stored.contains(second);
                                           }),
                        budget - 1);
  bool isLine =
      dense.lanes && (!dense.threads || dense.threads.dim == dense.lanes.dim);
  return isLine && shape[dense.lanes.dim] <= kMostRows ? Layout{dense.lanes, {}}
                                                       : dense;
}

Stored Emitter::reserve(Value tile, Layout layout) {
  auto found = reserved.find(tile);
  return found != reserved.end() ? found->second
                                 : Stored::allocateFor(b, tile, layout);
}

void Emitter::write(const Stored &target, Value tile) {
  auto found = stored.find(tile);
  if (found != stored.end() && found->second.first == target.first)
    return;
  if (target.isWide)
    return convert(target, tile);
  forEachFragment(b, target.shape, target.layout, [&](const Fragment &part) {
    if (!isFloat(tile))
      return writeIntegers(target, tile, part);
    Value to = target.locate(b, part.origin);
    copy(b, evaluate(tile, part, to), to);
  });
}

void Emitter::write(const Stored &target, const Stored &source) {
  forEachFragment(b, target.shape, target.layout, [&](const Fragment &part) {
    for (int plane = 0; plane < target.planes; ++plane)
      copy(b, read(source.getPlane(b, plane), part),
           target.getPlane(b, plane).locate(b, part.origin));
  });
}

void Emitter::store(Value tile) {
  Stored target = reserve(tile, chooseLayout(tile));
  write(target, tile);
  stored[tile] = target;
  depths.erase(tile);
}

/// Whether the one user of `tile` asks for each of its fragments once.
static bool isUsedOnce(Value tile) {
  if (!tile.hasOneUse() ||
      tile.user_begin()->getBlock() != tile.getParentBlock())
    return false;
  Operation *user = *tile.user_begin();
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, linalg::TransposeOp>(
          user))
    return findOperandDims(user) && isUsedOnce(user->getResult(0));
  return isVectorOperation(user) || isFloatSum(user) ||
         isa<arith::SelectOp, tile::StoreOp, scf::YieldOp>(user);
}

static StringRef explain(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](tile::AtomicOp) { return "the RPU has no atomic operations"; })
      .Case([](tile::HistogramOp) {
        return "tl.histogram is not supported on the RPU";
      })
      .Case<tile::PrintOp, cf::AssertOp>(
          [](auto) { return "the RPU cannot print or assert"; })
      .Default(StringRef());
}

void Emitter::emit(Operation *op) {
  b.setLoc(op->getLoc());
  bool isHandled =
      TypeSwitch<Operation *, bool>(op)
          .Case([&](scf::ForOp loop) { return emitFor(loop), true; })
          .Case([&](scf::WhileOp loop) { return emitWhile(loop), true; })
          .Case([&](scf::IfOp branch) { return emitIf(branch), true; })
          .Case([&](tile::StoreOp store) { return emitStore(store), true; })
          .Case([&](tile::ScatterOp scatter) {
            return emitScatter(scatter), true;
          })
          .Case([&](tile::LoadOp load) {
            return isFloat(load) && (emitLoad(load), true);
          })
          .Case([&](tile::ReduceOp reduce) { return emitReduce(reduce); })
          .Case([&](tile::ScanOp scan) { return emitRunningSum(scan); })
          .Case<linalg::MatmulOp, linalg::BatchMatmulOp>(
              [&](auto) { return emitDot(op), true; })
          .Case([](tensor::EmptyOp) { return true; })
          .Default(false);
  if (isHandled)
    return;
  if (op->getNumResults() == 0 || !explain(op).empty())
    return (void)refuse(op, explain(op));
  if (!isTile(op->getResult(0))) {
    Values results = computeElement(op, {});
    return scalars.map(op->getResults(), results);
  }
  int depth = 0;
  for (Value operand : op->getOperands())
    depth = std::max(depth, depths.lookup(operand) + 1);
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (isTile(operand) && (isFloat(operand) || stored.contains(operand) ||
                              readingVectors.contains(operand.getDefiningOp())))
        readingVectors.insert(op);
  });
  bool isFree =
      isa<arith::ConstantOp, tensor::SplatOp>(op) || findOperandDims(op);
  for (Value result : op->getResults()) {
    depths[result] = depth;
    if (isa<tile::ReduceOp, tile::ScanOp>(op) || depth > kDeepestIntegers ||
        (isFloat(result) && (isa<tile::GatherOp>(op) || depth > kMostFused ||
                             !(isFree || isUsedOnce(result)))))
      store(result);
  }
}

void Emitter::emitBlock(Block &block) {
  for (Operation &op : block.without_terminator())
    if (!isRefused)
      emit(&op);
}

LogicalResult Emitter::emitKernel(Block &body) {
  emitBlock(body);
  return failure(isRefused);
}

} // namespace flagtree::rpu
