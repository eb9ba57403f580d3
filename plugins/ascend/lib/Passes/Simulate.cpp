#include "Passes/Passes.h"
#include "Runtime/Arguments.h"
#include "flagtree/Dialect/TT/Barriers.h"
#include "flagtree/SubTiles/Division.h"
#include "flagtree/SubTiles/Tensors.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_DEF_SIMULATE
#include "Passes.h.inc"

/// Each block has a cache line of the workspace, with the number of its
/// program.
static constexpr int64_t kLineBytes = 64;

/// Whether `value` is the result of a dot, as the cube core stores it.
static bool isProduct(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::TruncFOp>(op))
    return isProduct(op->getOperand(0));
  if (!isa_and_present<scf::ForOp, scf::IfOp>(op))
    return op && isDot(op);
  unsigned index = cast<OpResult>(value).getResultNumber();
  return isProduct(op->getRegion(0).front().back().getOperand(index));
}

/// Runs both vector cores, if they divide the tiles between them.
static void interleaveVectorCores(func::FuncOp kernel) {
  if (!holdsAny(kernel, llvm::IsaPred<MeetOp>))
    return;
  DenseSet<Operation *> common;
  kernel.walk([&](Operation *op) {
    if (isDot(op) || isa<MeetOp>(op) ||
        (isa<MaterializeOp>(op) && isProduct(op->getOperand(0))))
      common.insert(op);
    // The cube core also loads the operands.
    for (Value operand : op->getOperands().take_front(isDot(op) ? 2 : 0)) {
      for (; isTile(operand); operand = operand.getDefiningOp()->getOperand(0))
        common.insert(operand.getDefiningOp());
      common.insert(operand.getDefiningOp());
      common.insert_range(operand.getUsers());
    }
  });
  interleaveCores(kernel.front(), *kernel.getOps<SubBlockOp>().begin(),
                  [&](Operation *op) { return common.contains(op); });
}

namespace {
/// What a memref, or a part of a tensor, stands for.
struct View {
  /// Of the element at index zero. Null for a buffer that is kept as a tile.
  Value address;
  Values strides = {}, lower = {}, upper = {};
  /// The tensor, or the buffer on the chip, of which this is a part.
  Value whole = {};
};

class Translator {
public:
  explicit Translator(func::FuncOp kernel)
      : kernel(kernel), b(kernel.getLoc(), kernel.getContext()) {}

  LogicalResult run() {
    Block &body = kernel.front();
    SmallVector<BlockArgument> passed(body.getArguments());
    for (BlockArgument argument : passed) {
      Value copy = body.addArgument(isa<MemRefType>(argument.getType())
                                        ? b.getI64Type()
                                        : argument.getType(),
                                    b.getLoc());
      if (copy.getType() == argument.getType())
        argument.replaceAllUsesWith(copy);
      else
        views[argument] = {copy};
    }
    auto added = AddedArguments<Value>::of(
        body.getArguments().drop_front(passed.size()));
    workspace = added.workspace;
    block = added.block[0];
    blocks = added.blocks[0];

    markWaits();
    SmallVector<Operation *> ops, translated;
    kernel.walk([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops) {
      b.setInsertionPoint(op);
      b.setLoc(op->getLoc());
      if (translate(op))
        translated.push_back(op);
    }
    for (Operation *op : llvm::reverse(translated)) {
      if (!op->use_empty())
        return op->user_begin()->emitOpError("cannot be simulated");
      op->erase();
    }
    showPrograms();
    body.eraseArguments(0, passed.size());
    kernel.setType(b.getFunctionType(body.getArgumentTypes(), {}));
    eraseDeadCode(kernel);
    recordFact(kernel, "workspace_bytes", kLineBytes + scalarBytes);
    return success();
  }

private:
  Values widen(ArrayRef<OpFoldResult> numbers) {
    return llvm::map_to_vector(numbers, [&](OpFoldResult number) -> Value {
      return Expr(b, getValueOrCreateConstantIndexOp(b, b.getLoc(), number))
          .to(b.getI64Type());
    });
  }
  Values constants(Sizes numbers) {
    return widen(getAsIndexOpFoldResult(b.getContext(), numbers));
  }

  View getView(Value value) {
    if (auto known = views.find(value); known != views.end())
      return known->second;
    return {{},
            {},
            getWhole(b, getShape(value)).offsets,
            constants(getShape(value)),
            value};
  }

  Expr locate(const View &view, ValueRange indices, Type element) {
    Expr address(b, view.address);
    for (auto [index, stride] : llvm::zip_equal(indices, view.strides))
      address = address + Expr(b, index).to(b.getI64Type()) * stride *
                              getElementBytes(element);
    return address;
  }

  /// Where index zero of `tile` would be in `memory`, which holds its live
  /// part.
  Expr align(const View &memory, const View &tile) {
    Values shift;
    for (auto [there, here] : llvm::zip_equal(memory.lower, tile.lower))
      shift.push_back(Expr(b, there) - here);
    return locate(memory, shift, tile.whole.getType());
  }

  Value poison(Type element) {
    return Expr::constant(b, getBitsType(element),
                          isa<FloatType>(element) ? -1 : 0x5A5A5A5A5A5A5A5A)
        .bitcast(element);
  }

  Value load(const View &memory, const View &part, Value padding) {
    auto type = RankedTensorType::get(getShape(part.whole), padding.getType());
    return tile::LoadOp::create(b, type, padding, align(memory, part),
                                memory.strides, part.lower, part.upper,
                                boolean(b, true));
  }

  template <typename Op> void takePart(Op op) {
    View part = getView(op.getSource());
    part.lower = widen(op.getMixedOffsets());
    part.upper = widen(op.getMixedSizes());
    for (auto [from, to] : llvm::zip_equal(part.lower, part.upper))
      to = Expr(b, from) + to;
    views[op.getResult()] = part;
    if constexpr (std::is_same_v<Op, tensor::ExtractSliceOp>)
      if (op.getDroppedDims().any() ||
          !llvm::all_of(op->getUsers(), llvm::IsaPred<MaterializeOp>))
        op.getResult().replaceAllUsesWith(copyPart(op));
  }

  /// A tile of `type`, with the elements of `source` at the positions that
  /// `locate` gives. That gets each element's own, and those of `inputs`.
  Value rearrange(Value source, RankedTensorType type, ValueRange inputs,
                  function_ref<void(Builder &, Values &, ValueRange)> locate) {
    int64_t rank = type.getRank();
    auto copy = linalg::GenericOp::create(
        b, type, inputs, createEmpty(b, type),
        SmallVector(inputs.size() + 1, b.getMultiDimIdentityMap(rank)),
        SmallVector(rank, utils::IteratorType::parallel),
        [&](OpBuilder &nested, Location location, ValueRange elements) {
          Builder inner(location, nested);
          Values indices;
          for (int64_t dim = 0; dim < rank; ++dim)
            indices.push_back(linalg::IndexOp::create(inner, dim));
          locate(inner, indices, elements);
          linalg::YieldOp::create(
              inner,
              tensor::ExtractOp::create(inner, source, indices).getResult());
        });
    return copy.getResult(0);
  }

  Value copyPart(tensor::ExtractSliceOp op) {
    Values offsets = widen(op.getMixedOffsets());
    Value part = rearrange(
        op.getSource(), op.getType().clone(op.getStaticSizes()), {},
        [&](Builder &inner, Values &indices, ValueRange) {
          for (auto [index, offset] : llvm::zip_equal(indices, offsets))
            index = Expr(inner, index) + toIndex(inner, offset);
        });
    return reshape(b, part, op.getType().getShape());
  }

  Value pick(PickOp op) {
    return rearrange(op.getSource(), op.getType(), op.getIndices(),
                     [&](Builder &inner, Values &indices, ValueRange elements) {
                       indices[op.getAxis()] = toIndex(inner, elements[0]);
                     });
  }

  /// A nest of loops fills a tensor, which on the host is in the workspace.
  /// Returns its view there.
  template <typename Op> View moveToWorkspace(Op op) {
    OpBuilder::InsertionGuard guard(b);
    Value filled = op;
    for (Value tensor = op.getDest();
         auto carried = dyn_cast<BlockArgument>(tensor);) {
      auto loop = cast<scf::ForOp>(carried.getOwner()->getParentOp());
      filled = loop.getTiedLoopResult(carried);
      tensor = loop.getTiedLoopInit(carried)->get();
    }
    b.setInsertionPoint(filled.getDefiningOp());
    RankedTensorType type = op.getType();
    int64_t bytes = llvm::alignTo(type.getNumElements() * getElementBytes(type),
                                  kBlockBytes);
    View view = getView(filled);
    view.address =
        Expr(b, blocks).to(b.getI64Type()) * (kLineBytes + scalarBytes) +
        Expr(b, block).to(b.getI64Type()) * bytes + workspace;
    view.strides = constants(computeStrides(type.getShape()));
    scalarBytes += bytes;
    b.setInsertionPointAfterValue(filled);
    filled.replaceAllUsesWith(load(view, view, poison(type.getElementType())));
    op.getResult().replaceAllUsesWith(op.getDest());
    return view;
  }

  void insert(tensor::InsertOp op) {
    Expr address = locate(moveToWorkspace(op), op.getIndices(), op.getType());
    tile::ScatterOp::create(b, address, boolean(b, true), op.getScalar());
  }

  void insertRow(tensor::InsertSliceOp op) {
    View tensor = moveToWorkspace(op), row = getView(op.getSource());
    tile::StoreOp::create(
        b, op.getSource(),
        locate(tensor, widen(op.getMixedOffsets()), op.getType()),
        tensor.strides.back(), row.lower, row.upper, boolean(b, true));
  }

  void fill(linalg::FillOp op) {
    Value target = op.getOutputs()[0], value = op.getInputs()[0];
    if (isTile(target))
      return op.getResult(0).replaceAllUsesWith(
          tensor::SplatOp::create(b, value, target.getType()));
    if (auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
        branch && target.getParentBlock() != op->getBlock()) {
      b.setInsertionPoint(branch);
      if (value.getParentBlock() == op->getBlock())
        value.getDefiningOp()->moveBefore(branch);
      value = Expr(b, branch.getCondition()).select(value, paddings[target]);
    }
    paddings[target] = value;
  }

  void reduce(linalg::ReduceOp op) {
    Value result = op.getResult(0), initial = op.getInits()[0];
    bool isWhole = getShape(result).empty();
    Operation &step = op.getBody()->front();
    auto reduced = tile::ReduceOp::create(
        b, isWhole ? getElementTypeOrSelf(result) : result.getType(),
        op.getInputs(), op.getDimensions()[0]);
    if (isWhole)
      initial = b.createOrFold<tensor::ExtractOp>(initial, ValueRange());
    Value total = b.create(b.getLoc(), step.getName().getIdentifier(),
                           {reduced.getResult(0), initial}, initial.getType())
                      ->getResult(0);
    takeBody(reduced.getCombiner(), op.getRegion());
    if (!isWhole)
      return result.replaceAllUsesWith(total);
    for (Operation *user : result.getUsers())
      user->replaceAllUsesWith(ValueRange(total));
    result.replaceAllUsesWith(op.getInits()[0]);
  }

  void takeBody(Region &target, Region &source) {
    IRMapping copies;
    source.cloneInto(&target, copies);
    Operation *end = target.front().getTerminator();
    OpBuilder inner(end);
    tile::YieldOp::create(inner, end->getLoc(), end->getOperands());
    end->erase();
  }

  void updateAtomically(linalg::GenericOp op) {
    View memory = getView(op.getInputs()[0]), part = getView(op.getInputs()[1]);
    Sizes shape = getShape(part.whole);
    Expr lanes =
        Expr(b, createPositions(b, getWhole(b, shape), 0)).to(b.getI64Type());
    auto splat = [&](Value scalar) { return createSplat(b, scalar, shape); };
    Expr addresses = lanes * splat(memory.strides[0]) *
                         getElementBytes(part.whole.getType()) +
                     splat(align(memory, part));
    auto atomic = tile::AtomicOp::create(b, part.whole.getType(), addresses,
                                         (lanes >= splat(part.lower[0])) &
                                             (lanes < splat(part.upper[0])),
                                         part.whole);
    takeBody(atomic.getUpdate(), op.getRegion());
    atomic.getUpdate().eraseArgument(2);
  }

  /// Lets the host name the program that makes an illegal access.
  void showPrograms() {
    for (auto programs : kernel.getOps<scf::ForOp>()) {
      b.setInsertionPointToStart(programs.getBody());
      Expr line = Expr(b, block).to(b.getI64Type()) * kLineBytes + workspace;
      tile::ScatterOp::create(b, line, boolean(b, true),
                              programs.getInductionVar());
      tile::BarrierOp::create(b);
    }
  }

  /// A wait also writes here, to the lock and the spill area.
  void markWaits() {
    bool waits = false;
    kernel.walk([&](scf::WhileOp loop) {
      if (!holdsAny(loop, tt::isBarrier))
        return;
      loop->setAttr(tile::kWaitsAttr, b.getUnitAttr());
      waits = true;
    });
    recordFact(kernel, "may_wait", waits);
  }

  /// Whether `op` has been replaced.
  bool translate(Operation *op) {
    auto replace = [&](Value value) {
      op->getResult(0).replaceAllUsesWith(value);
    };
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (generic && op->hasAttr(kAtomicAttr)) {
      updateAtomically(generic);
      return true;
    }
    if (tt::isBarrier(op) || isa<MeetOp>(op)) {
      tile::BarrierOp::create(b);
      return true;
    }
    bool isKnown = true;
    TypeSwitch<Operation *>(op)
        .Case([&](memref::ExtractAlignedPointerAsIndexOp pointer) {
          replace(toIndex(b, getView(pointer.getSource()).address));
        })
        .Case([&](memref::ViewOp view) {
          views[view] = {Expr(b, view.getByteShift()).to(b.getI64Type()) +
                         getView(view.getSource()).address};
        })
        .Case([&](memref::ReinterpretCastOp cast) {
          Expr start = Expr(b, widen(cast.getMixedOffsets())[0]) *
                       getElementBytes(cast.getType());
          views[cast] = {start + getView(cast.getSource()).address,
                         widen(cast.getMixedStrides()),
                         getWhole(b, getShape(cast)).offsets,
                         {}};
        })
        .Case<memref::SubViewOp, tensor::ExtractSliceOp>(
            [&](auto part) { takePart(part); })
        .Case([&](memref::AllocOp buffer) {
          paddings[buffer] = poison(buffer.getType().getElementType());
        })
        .Case([&](linalg::FillOp filling) { fill(filling); })
        .Case([&](linalg::ReduceOp reduction) { reduce(reduction); })
        .Case([&](memref::CopyOp copy) {
          View part = getView(copy.getTarget());
          contents[part.whole] =
              load(getView(copy.getSource()), part, paddings[part.whole]);
        })
        .Case([&](ToTensorOp read) { replace(contents[read.getBuffer()]); })
        .Case([&](ToMemrefOp buffer) {
          views[buffer] = getView(buffer.getTensor());
        })
        .Case([&](MaterializeOp store) {
          View memory = getView(store.getTarget()),
               part = getView(store.getSource());
          tile::StoreOp::create(b, part.whole, align(memory, part),
                                memory.strides, part.lower, part.upper,
                                boolean(b, true));
        })
        .Case([&](memref::LoadOp load) {
          Value address = locate(getView(load.getMemref()), load.getIndices(),
                                 load.getType());
          replace(tile::GatherOp::create(
              b, load.getType(), address, boolean(b, true),
              poison(load.getType()), op->hasAttr(kUncachedAttr)));
        })
        .Case([&](tensor::InsertOp element) { insert(element); })
        .Case([&](tensor::InsertSliceOp row) { insertRow(row); })
        .Case([&](PickOp gather) { replace(pick(gather)); })
        .Case([](MarkOp) {})
        .Case([&](SubBlockOp) { replace(i64(b, 0)); })
        .Default([&](Operation *) { isKnown = false; });
    return isKnown;
  }

  func::FuncOp kernel;
  Builder b;
  Value workspace, block, blocks;
  int64_t scalarBytes = 0;
  DenseMap<Value, View> views;
  /// For each buffer on the chip: what a copy leaves of it, and its tile.
  DenseMap<Value, Value> paddings, contents;
};

struct Simulate : impl::SimulateBase<Simulate> {
  void runOnOperation() override {
    interleaveVectorCores(getOperation());
    if (failed(Translator(getOperation()).run()))
      signalPassFailure();
  }
};
} // namespace
} // namespace flagtree::ascend
