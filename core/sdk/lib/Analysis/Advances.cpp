#include "flagtree/Analysis/Access.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {

namespace {
/// A tile that is `from` with every element moved by `distance`.
struct Advance {
  Value from;
  Expr distance;
};
} // namespace

/// Distances between pointers are `i64`, in which sums of them cannot wrap
/// early.
static Type getDistanceType(Value tile) {
  Type element = getElementTypeOrSelf(tile);
  return isa<tt::PointerType>(element) ? IntegerType::get(tile.getContext(), 64)
                                       : element;
}

static std::optional<Advance> matchAdvance(ImplicitLocOpBuilder &b,
                                           Value tile) {
  Operation *op = tile.getDefiningOp();
  if (!isTile(tile) ||
      !isa_and_present<tt::AddPtrOp, arith::AddIOp, arith::SubIOp>(op))
    return std::nullopt;
  AccessAnalysis analysis(b);
  Value from = op->getOperand(0), step = analysis.getUniform(op->getOperand(1));
  if (!step && isa<arith::AddIOp>(op)) {
    step = analysis.getUniform(from);
    from = op->getOperand(1);
  }
  if (!step)
    return std::nullopt;
  Expr distance = Expr(b, step).to(getDistanceType(tile));
  return Advance{from, isa<arith::SubIOp>(op) ? -distance : distance};
}

static Value createAdvance(ImplicitLocOpBuilder &b, Value from,
                           Value distance) {
  Value distances = tt::SplatOp::create(
      b, withElementType(from.getType(), distance.getType()), distance);
  if (distances.getType() == from.getType())
    return arith::AddIOp::create(b, from, distances);
  return tt::AddPtrOp::create(b, from, distances);
}

/// An unrolled loop leaves a chain of advances, which each access would walk.
static void mergeAdvances(ImplicitLocOpBuilder &b, Operation *op) {
  std::optional<Advance> second = op->getNumResults() == 1
                                      ? matchAdvance(b, op->getResult(0))
                                      : std::nullopt;
  if (std::optional<Advance> first =
          second ? matchAdvance(b, second->from) : std::nullopt)
    replaceOp(
        op, createAdvance(b, first->from, first->distance + second->distance));
}

/// The scalar that takes each element of `from` to the one of `to`, if any.
static std::optional<Expr> getDistance(ImplicitLocOpBuilder &b, Value from,
                                       Value to) {
  Expr distance = Expr::constant(b, getDistanceType(from), 0);
  while (to != from) {
    std::optional<Advance> advance = matchAdvance(b, to);
    if (!advance)
      return std::nullopt;
    distance = distance + advance->distance;
    to = advance->from;
  }
  return distance;
}

/// Makes `tile` a scalar. Its users take `initial` moved by that scalar.
static void rebuildFromScalar(ImplicitLocOpBuilder &b, Value tile,
                              Value initial) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(tile.getUses()));
  tile.setType(getDistanceType(initial));
  Value moved = createAdvance(b, initial, tile);
  for (OpOperand *use : uses)
    use->set(moved);
}

static void scalarize(ImplicitLocOpBuilder &b, scf::ForOp loop) {
  Operation *yield = loop.getBody()->getTerminator();
  for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs())) {
    if (!isTile(carried) || isFloat(carried))
      continue;
    b.setInsertionPoint(yield);
    std::optional<Expr> step =
        getDistance(b, carried, yield->getOperand(index));
    if (!step)
      continue;

    Value initial = loop.getInitArgs()[index];
    b.setInsertionPointToStart(loop.getBody());
    rebuildFromScalar(b, carried, initial);
    b.setInsertionPointAfter(loop);
    rebuildFromScalar(b, loop.getResult(index), initial);
    b.setInsertionPoint(yield);
    yield->setOperand(index, Expr(b, carried) + *step);
    b.setInsertionPoint(loop);
    loop.getInitArgsMutable()[index].set(step->like(0));
  }
}

void scalarizeAdvances(Operation *root) {
  rewriteEach<scf::ForOp>(root, scalarize);
  rewriteEach(root, mergeAdvances);
  eraseDeadCode(root);
}
} // namespace flagtree
