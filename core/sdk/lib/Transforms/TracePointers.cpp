#include "flagtree/Transforms/Accesses.h"
#include "flagtree/Transforms/Passes.h"

#include "mlir/Analysis/DataFlow/SparseAnalysis.h"
#include "mlir/Analysis/DataFlow/Utils.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_TRACEPOINTERS
#include "flagtree/Transforms/Passes.h.inc"

namespace {
/// The number of the argument that a value is an offset from, or one of these.
struct Origin {
  enum : int { Unset = -1, Number = -2, Several = -3 };
  int argument = Unset;

  bool isPointer() const { return argument >= 0 || argument == Several; }

  static Origin join(Origin first, Origin second) {
    if (first.argument == Unset || second.argument == Unset)
      return first.argument == Unset ? second : first;
    return first == second ? first : Origin{Several};
  }
  bool operator==(Origin other) const { return argument == other.argument; }
  void print(raw_ostream &stream) const { stream << argument; }
};
using OriginLattice = dataflow::Lattice<Origin>;
} // namespace

/// Whether the result of an operation is a pointer if `use` is one.
static bool passesOn(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<arith::SelectOp>(op))
    return use.getOperandNumber() > 0;
  return isa<arith::AddIOp>(op) ||
         (use.getOperandNumber() == 0 &&
          (isReshape(op) ||
           isa<arith::SubIOp, tensor::SplatOp, tensor::ExtractOp,
               linalg::BroadcastOp, linalg::TransposeOp>(op)));
}

static Origin findOrigin(Operation *op, ArrayRef<Origin> operands) {
  if (isa<arith::SelectOp>(op))
    return Origin::join(operands[1], operands[2]);
  if (isa<arith::AddIOp, arith::SubIOp>(op) && operands[1].isPointer()) {
    // The distance between two pointers is a number.
    if (isa<arith::SubIOp>(op))
      return {Origin::Number};
    return operands[0].isPointer() ? Origin{Origin::Several} : operands[1];
  }
  return !operands.empty() && passesOn(op->getOpOperand(0))
             ? operands[0]
             : Origin{Origin::Number};
}

namespace {
struct OriginAnalysis : dataflow::SparseForwardDataFlowAnalysis<OriginLattice> {
  using SparseForwardDataFlowAnalysis::SparseForwardDataFlowAnalysis;

  LogicalResult visitOperation(Operation *op,
                               ArrayRef<const OriginLattice *> operands,
                               ArrayRef<OriginLattice *> results) override {
    auto origins = llvm::map_to_vector(
        operands, [](const OriginLattice *each) { return each->getValue(); });
    if (!llvm::is_contained(origins, Origin()))
      for (OriginLattice *result : results)
        propagateIfChanged(result, result->join(findOrigin(op, origins)));
    return success();
  }

  void setToEntryState(OriginLattice *lattice) override {
    Value value = lattice->getAnchor();
    Origin origin{isPointerArgument(value)
                      ? int(cast<BlockArgument>(value).getArgNumber())
                      : Origin::Number};
    propagateIfChanged(lattice, lattice->join(origin));
  }
};

struct TracePointers : impl::TracePointersBase<TracePointers> {
  using Base::Base;

  void runOnOperation() override {
    DataFlowSolver solver(DataFlowConfig().setInterprocedural(false));
    dataflow::loadBaselineAnalyses(solver);
    solver.load<OriginAnalysis>();
    if (failed(solver.initializeAndRun(getOperation())))
      return signalPassFailure();
    WalkResult walk = getOperation().walk([&](Operation *op) -> WalkResult {
      for (OpOperand &use : op->getOpOperands()) {
        auto *lattice = solver.lookupState<OriginLattice>(use.get());
        if (failed(visit(use, lattice ? lattice->getValue() : Origin())))
          return failure();
      }
      return success();
    });
    if (walk.wasInterrupted())
      signalPassFailure();
  }

  LogicalResult visit(OpOperand &use, Origin origin) {
    Operation *op = use.getOwner();
    auto refuse = [&](StringRef what) -> LogicalResult {
      if (strictFor.empty())
        return success();
      return op->emitError() << strictFor.getValue() << " " << what;
    };
    if (&use != getAddressOperand(op))
      return !origin.isPointer() || passesOn(use) ||
                     isa<scf::SCFDialect>(op->getDialect())
                 ? success()
                 : refuse("cannot use a pointer as a number, or store one");
    if (origin.argument < 0)
      return refuse(origin.isPointer()
                        ? "cannot choose between the pointers of two arguments"
                        : "can only access memory through a pointer argument");
    op->setAttr(kArgumentAttr,
                OpBuilder(op).getI64IntegerAttr(origin.argument));
    return success();
  }
};
} // namespace
} // namespace flagtree
