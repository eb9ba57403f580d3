#include "AccessRemarks.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {

static constexpr StringLiteral kTopic = "strided block";

namespace {
/// What a tile does that the analysis cannot follow, and what would help.
struct Obstacle {
  StringRef what, advice = "";
};
} // namespace

static StringRef nameAccess(Operation *access) {
  return isa<tt::LoadOp>(access) ? "load" : "store";
}

static StringRef nameFallback(Operation *access) {
  return isa<tt::LoadOp>(access) ? "a gather" : "a scatter";
}

static bool isMask(Value tile) {
  return getElementTypeOrSelf(tile).isInteger(1);
}

static bool isDivision(Operation *op) {
  using namespace arith;
  return isa<RemSIOp, RemUIOp, DivSIOp, DivUIOp>(op);
}

static bool isDescribed(AccessAnalysis &analysis, Value tile) {
  if (analysis.getUniform(tile))
    return true;
  if (isa<tt::PointerType>(getElementTypeOrSelf(tile)))
    return analysis.getPointers(tile).has_value();
  return isMask(tile) ? analysis.getBox(tile).has_value()
                      : analysis.getAffine(tile).has_value();
}

/// Follows operands without a description back to the first such value.
static Value findOrigin(AccessAnalysis &analysis, Value tile) {
  while (Operation *op = tile.getDefiningOp()) {
    if (op->getNumRegions() != 0 || !isMemoryEffectFree(op))
      break;
    auto next = llvm::find_if(op->getOperands(), [&](Value operand) {
      return !isDescribed(analysis, operand);
    });
    if (next == op->operand_end())
      break;
    tile = *next;
  }
  return tile;
}

static Obstacle describeObstacle(Value origin, bool inMask) {
  using namespace arith;
  Operation *op = origin.getDefiningOp();
  if (!op)
    op = origin.getParentBlock()->getParentOp();
  if (isa<scf::ForOp, scf::WhileOp>(op))
    return {"a tile that a loop changes",
            "compute the tile inside the loop from scalars, or add one scalar "
            "to it in each step of a for loop"};
  if (isa<scf::IfOp, scf::IndexSwitchOp>(op))
    return {"a tile that an `if` chooses",
            "choose scalars in the `if`, and compute the tile after it"};
  if (isa<tt::ReduceOp, tt::ScanOp>(op))
    return {"the result of a reduction or a scan"};
  if (!isMemoryEffectFree(op))
    return {"a tile of loaded values",
            inMask ? "where every address is valid, load without that mask "
                     "and apply it with tl.where"
                   : "where one index serves a whole row, load it as a scalar "
                     "and add tl.arange to it"};
  if (isa<CmpIOp>(op))
    return {"a comparison that does not bound a range, such as == or !=",
            "compare with <, <=, > or >="};
  if (isa<XOrIOp>(op) && isMask(origin))
    return {"a negated mask", "turn the comparison round instead"};
  if (isa<MulIOp>(op))
    return {"a product of two tiles"};
  if (isDivision(op))
    return {"a division by a tile"};
  if (isa<AndIOp, OrIOp, XOrIOp, ShLIOp, ShRSIOp, ShRUIOp>(op) &&
      !isMask(origin))
    return {"an operation on bits",
            "where they do the same, use +, *, // or % with a scalar"};
  if (isa<tt::ReshapeOp>(op) && !getDimensionSources(op))
    return {"a reshape", "reshape the loaded or stored values instead"};
  // The analysis follows these, but only so far.
  if (getDimensionSources(op) || isa<AddIOp, SubIOp, tt::AddPtrOp>(op))
    return {"too long a chain of operations on tiles",
            "do more of the arithmetic on scalars"};
  return {"an operation that is not linear in tl.arange"};
}

/// Names no file, as a cached kernel may serve a copy of it.
static std::string describeOtherLine(Operation *access, Value origin) {
  Operation *op = origin.getDefiningOp();
  std::string here = describeLocation(access->getLoc()),
              there = op ? describeLocation(op->getLoc()) : here;
  auto [file, line] = StringRef(there).rsplit(':');
  if (here == there || StringRef(here).rsplit(':').first != file)
    return "";
  return (" (line " + line + ")").str();
}

void remarkUnstructured(Operation *access, const Twine &why,
                        const Twine &advice) {
  remarkDeclined(access->getLoc(), kTopic,
                 "the " + nameAccess(access) + " is " + nameFallback(access) +
                     ": " + why,
                 advice);
}

void remarkUndescribed(Operation *access, AccessAnalysis &analysis,
                       Value tile) {
  Value origin = findOrigin(analysis, tile);
  Obstacle obstacle = describeObstacle(origin, isMask(tile));
  remarkUnstructured(access,
                     Twine(isMask(tile) ? "its mask is not a box, as it depends"
                                        : "its addresses depend") +
                         " on " + obstacle.what +
                         describeOtherLine(access, origin),
                     obstacle.advice);
}

/// What must hold for a comparison to be a box, if anything but its range.
static StringRef describeEdge(AccessAnalysis &analysis,
                              arith::CmpIOp comparison) {
  std::optional<AffineTile> lhs = analysis.getAffine(comparison.getLhs()),
                            rhs = analysis.getAffine(comparison.getRhs());
  if (!lhs || !rhs)
    return "";
  SmallVector<Expr> steps;
  for (auto [left, right] : llvm::zip_equal(lhs->strides, rhs->strides))
    if (Expr step = left - right; !step.isZero())
      steps.push_back(step);
  if (steps.size() > 1)
    return "the mask's slanted edge is outside";
  return steps.empty() || steps[0].getConstant()
             ? ""
             : "the mask keeps the first elements";
}

/// The terms that the analysis has put in the guard of `access`, in words.
/// Overflow, which nearly every guard has, is named only if it is alone.
static std::string describeGuard(Operation *access, AccessAnalysis &analysis,
                                 Value mask) {
  using namespace arith;
  SetVector<StringRef> terms;
  SetVector<Value> tiles;
  tiles.insert(access->getOperand(0));
  if (mask)
    tiles.insert(mask);
  for (size_t i = 0; i < tiles.size(); ++i) {
    Operation *op = tiles[i].getDefiningOp();
    if (!op || analysis.getUniform(tiles[i]) ||
        !isDescribed(analysis, tiles[i]))
      continue;
    if (isDivision(op))
      terms.insert("% and // stay within one period");
    else if (isa<MinSIOp, MaxSIOp, SelectOp>(op))
      terms.insert("minimum, maximum and where replace no offset");
    else if (isa<OrIOp>(op))
      terms.insert("one side of | keeps every element");
    else if (auto comparison = dyn_cast<CmpIOp>(op))
      terms.insert(describeEdge(analysis, comparison));
    tiles.insert_range(op->getOperands());
  }
  terms.remove("");
  return terms.empty() ? "no offset overflows" : llvm::join(terms, " and ");
}

void remarkGuard(Operation *access, AccessAnalysis &analysis, Value mask,
                 Expr guard) {
  std::string subject =
      ("the " + nameAccess(access) + " is a base and strides").str();
  if (guard.isZero())
    remarkUnstructured(access,
                       "there is no tile where " +
                           describeGuard(access, analysis, mask),
                       "where % and // make rows and columns, give the tile a "
                       "dimension for each instead");
  else if (guard.getConstant())
    remarkDone(access->getLoc(), kTopic, subject);
  else
    remarkDone(access->getLoc(), kTopic,
               subject + " in tiles where " +
                   describeGuard(access, analysis, mask) + ", and " +
                   nameFallback(access) + " in others");
}

} // namespace flagtree
