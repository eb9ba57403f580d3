#include "Support/Rows.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::cpu {

static constexpr int64_t kLeastRow = 4;
static constexpr unsigned kMaxDepth = 32;

namespace {
/// How a tile changes along one dimension.
struct Slope {
  enum Kind { Flat, Even, Irregular } kind;
  /// Of an even one, where it is known.
  std::optional<int64_t> step = {};
};

class SlopeFinder {
public:
  explicit SlopeFinder(int along) : along(along) {}

  /// `dims` are those of the addresses, for each of `tile`.
  Slope find(Value tile, ArrayRef<int> dims, unsigned depth = 0) {
    auto *dim = llvm::find(dims, along);
    if (!isTile(tile) || dim == dims.end() ||
        getShape(tile)[dim - dims.begin()] == 1 || isUniform(tile))
      return {Slope::Flat};
    if (!tile.getDefiningOp() || depth == kMaxDepth)
      return {Slope::Irregular};
    std::pair key(tile.getAsOpaquePointer(), dims.vec());
    if (auto known = slopes.find(key); known != slopes.end())
      return known->second;
    Slope slope = derive(tile.getDefiningOp(), dims, depth + 1);
    slopes.insert({key, slope});
    return slope;
  }

  SmallVector<Division> divisions;

private:
  Slope derive(Operation *op, ArrayRef<int> dims, unsigned depth) {
    using namespace arith;
    if (auto sources = findOperandDims(op))
      return find(
          op->getOperand(0),
          llvm::map_to_vector(
              *sources, [&](int64_t dim) { return dim < 0 ? -1 : dims[dim]; }),
          depth);
    if (isa<linalg::GenericOp>(op) && dims.size() == 1 &&
        findCounting(op->getResult(0)))
      return {Slope::Even, 1};
    if (!op->hasTrait<OpTrait::Elementwise>())
      return {Slope::Irregular};
    OpOperand *changing = nullptr;
    for (OpOperand &operand : op->getOpOperands())
      if (find(operand.get(), dims, depth).kind != Slope::Flat &&
          std::exchange(changing, &operand))
        return {Slope::Irregular};
    if (!changing)
      return {Slope::Flat};
    Slope slope = find(changing->get(), dims, depth);
    if (isa<AddIOp, ExtSIOp, ExtUIOp>(op) ||
        (isa<SubIOp>(op) && changing->getOperandNumber() == 0))
      return slope;
    // A widened dividend may have wrapped where its first element cannot tell.
    if (isa<DivSIOp, RemSIOp>(op) && changing->getOperandNumber() == 0 &&
        slope.kind == Slope::Even && slope.step == 1 &&
        getElementBits(op->getResult(0).getType()) >= 32 &&
        !dependsOn(changing->get(), llvm::IsaPred<ExtSIOp, ExtUIOp>)) {
      divisions.push_back({op, llvm::to_vector(dims)});
      return isa<DivSIOp>(op) ? Slope{Slope::Flat} : slope;
    }
    if (!isa<MulIOp>(op))
      return {Slope::Irregular};
    APInt factor;
    if (slope.step &&
        matchPattern(op->getOperand(1 - changing->getOperandNumber()),
                     m_ConstantInt(&factor)))
      return {slope.kind, uint64_t(*slope.step) * factor.getSExtValue()};
    return {slope.kind};
  }

  int along;
  std::map<std::pair<void *, std::vector<int>>, Slope> slopes;
};
} // namespace

static int64_t chooseLength(int64_t size, ArrayRef<Division> divisions) {
  // A stretch that meets the end of a row is slow, so odd rows need many.
  constexpr int64_t kStretchesInOddRow = 8;
  for (const Division &division : divisions) {
    APInt known;
    if (!matchPattern(division.op->getOperand(1), m_ConstantInt(&known)))
      continue;
    int64_t row = known.getSExtValue();
    if (row <= 0)
      return 1;
    size = std::min(
        size,
        std::max<int64_t>(row & -row,
                          llvm::bit_floor(uint64_t(row / kStretchesInOddRow))));
  }
  return size;
}

/// The power of two that divides `size` and every divisor, or 1 if one is not
/// known.
static int64_t findCommonFactor(int64_t size, ArrayRef<Division> divisions) {
  for (const Division &division : divisions) {
    APInt known;
    size |= matchPattern(division.op->getOperand(1), m_ConstantInt(&known))
                ? known.getSExtValue()
                : 1;
  }
  return size & -size;
}

std::optional<Rows> findRows(Value addresses, int64_t elementBytes) {
  std::optional<Rows> possible;
  ArrayRef<int64_t> shape = getShape(addresses);
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    SlopeFinder finder(dim);
    Slope slope =
        finder.find(addresses, llvm::to_vector(llvm::seq<int>(shape.size())));
    Rows rows{dim,
              slope.kind == Slope::Flat,
              finder.divisions,
              chooseLength(shape[dim] & -shape[dim], finder.divisions),
              findCommonFactor(shape[dim], finder.divisions),
              slope.step.has_value()};
    if (slope.kind == Slope::Irregular || rows.length < kLeastRow)
      continue;
    if (rows.isFlat ? dim + 1 == int(shape.size()) && !rows.divisions.empty()
                    : slope.step == elementBytes)
      return rows;
    if (!rows.isFlat && !slope.step && !possible)
      possible = rows;
  }
  return possible;
}

} // namespace flagtree::cpu
