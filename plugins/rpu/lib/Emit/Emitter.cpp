#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::rpu {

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
  bool isOneDimensional =
      dense.lanes && (!dense.threads || dense.threads.dim == dense.lanes.dim);
  return isOneDimensional && shape[dense.lanes.dim] <= kMostRows
             ? Layout{dense.lanes, {}}
             : dense;
}

Stored Emitter::reserve(Value tile, Layout layout) {
  tile::WriteOp write = findDestination(tile);
  return write ? stored.at(write.getBuffer())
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

/// It gets the layout of the first tile that is written to it.
void Emitter::emitBuffer(tile::BufferOp buffer) {
  Value first;
  for (Operation *op = buffer; op && !first; op = op->getNextNode())
    op->walk([&](tile::WriteOp write) {
      if (!first && write.getBuffer() == buffer)
        first = write.getTile();
    });
  if (!first || buffer.getCopies() != 1)
    return (void)refuse(buffer);
  stored[buffer] = Stored::allocateFor(b, first, chooseLayout(first));
}

void Emitter::store(Value tile) {
  Stored target = reserve(tile, chooseLayout(tile));
  write(target, tile);
  stored[tile] = target;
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
  if (isRefused)
    return;
  bool isHandled =
      TypeSwitch<Operation *, bool>(op)
          .Case([&](scf::ForOp loop) { return emitFor(loop), true; })
          .Case<scf::WhileOp, scf::IfOp>(
              [&](auto) { return emitControlFlow(op), true; })
          .Case([&](tile::BufferOp buffer) { return emitBuffer(buffer), true; })
          .Case([&](tile::WriteOp to) {
            return write(stored.lookup(to.getBuffer()), to.getTile()), true;
          })
          .Case([&](tile::ReadOp from) {
            return stored.insert({from, stored.lookup(from.getBuffer())})
                .second;
          })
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
          .Case<tensor::EmptyOp, tile::BarrierOp>([](auto) { return true; })
          .Default(false);
  if (isHandled)
    return;
  if (op->getNumResults() == 0 || !explain(op).empty())
    return (void)refuse(op, explain(op));
  if (!isTile(op->getResult(0))) {
    Values results = computeElement(op, {});
    return scalars.map(op->getResults(), results);
  }
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (isTile(operand) && (isFloat(operand) || stored.contains(operand) ||
                              readingVectors.contains(operand.getDefiningOp())))
        readingVectors.insert(op);
  });
  if (!isRecomputed(op))
    for (Value result : op->getResults())
      store(result);
}

LogicalResult Emitter::emitKernel(Block &body) {
  emitBlock(body);
  return failure(isRefused);
}

} // namespace flagtree::rpu
