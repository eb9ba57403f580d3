// The entry of a kernel: its arguments, and the loop over programs.

#include "Fit/Emitter.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_DEF_FITTOCHIP
#include "Passes.h.inc"

/// The launcher passes no number in less than 32 bits.
static Type getPassedType(BlockArgument argument) {
  if (Type pointee = getPointee(argument))
    return MemRefType::get(ShapedType::kDynamic, pointee);
  Type type = argument.getType();
  if (getElementBits(type) >= 32)
    return type.isF64() ? getBitsType(type) : type;
  return isFloat(argument) ? Type(Float32Type::get(type.getContext()))
                           : IntegerType::get(type.getContext(), 32);
}

/// Both vector cores of a pair must take the same way, or the cube core would
/// wait for one of them forever. But only the first sees what an atomic
/// returns.
static LogicalResult checkAtomicResults(func::FuncOp kernel) {
  auto check = [](tile::AtomicOp atomic) {
    SetVector<Operation *> users;
    getForwardSlice(atomic.getResult(), &users);
    if (llvm::all_of(users, [](Operation *user) {
          return isSliceable(user) || isa<tile::StoreOp, tile::ScatterOp,
                                          tile::YieldOp, linalg::YieldOp>(user);
        }))
      return WalkResult::advance();
    atomic.emitError("on Ascend, a kernel with tl.dot can store what an atomic "
                     "returns, but not branch, loop or load by it");
    return WalkResult::interrupt();
  };
  return failure(kernel.walk(check).wasInterrupted());
}

static func::FuncOp createEntry(Builder &b, func::FuncOp kernel,
                                const Effects &effects, bool isMixed) {
  Type bytes = MemRefType::get(ShapedType::kDynamic, b.getI8Type());
  auto own = kernel.getArguments().drop_back(tile::kGridArguments);
  SmallVector<Type> inputs(2, bytes);
  llvm::append_range(inputs, llvm::map_range(own, getPassedType));
  inputs.push_back(bytes);
  inputs.append(1 + tile::kGridRank + tile::kGridArguments, b.getI32Type());
  auto entry =
      func::FuncOp::create(b, kernel.getName(), b.getFunctionType(inputs, {}));
  entry->setAttr("SyncBlockLockArgIdx", b.getI64IntegerAttr(0));
  entry->setAttr("WorkspaceArgIdx", b.getI64IntegerAttr(1));
  entry->setAttr("global_kernel", b.getStringAttr("local"));
  entry->setAttr("mix_mode", b.getStringAttr(isMixed ? "mix" : "aiv"));
  entry->setAttr("parallel_mode", b.getStringAttr("simd"));

  SmallVector<int64_t> written;
  for (BlockArgument argument : own)
    if (getPointee(argument) && effects.isWritten(argument))
      written.push_back(argument.getArgNumber());
  recordFact(entry, "written_arguments", b.getI64ArrayAttr(written));
  return entry;
}

namespace {
struct FitToChip : impl::FitToChipBase<FitToChip> {
  using Base::Base;

  void runOnOperation() override {
    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (failed(fit(kernel)))
        return signalPassFailure();
      kernel.erase();
    }
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerVendorDialects(registry);
  }

  LogicalResult fit(func::FuncOp kernel) {
    bool isMixed = false;
    int64_t largest = 1;
    kernel.walk([&](Operation *op) {
      isMixed |= isDot(op);
      for (Value result : op->getResults())
        largest = std::max(largest, countElements(getShape(result)));
    });
    if (isMixed && failed(checkAtomicResults(kernel)))
      return failure();
    Builder b(kernel.getLoc(), kernel);
    Effects effects(kernel);
    func::FuncOp entry = createEntry(b, kernel, effects, isMixed);
    b.setInsertionPointToStart(entry.addEntryBlock());

    auto own = kernel.getArguments().drop_back(tile::kGridArguments);
    auto added = entry.getArguments().drop_front(2 + own.size());
    auto wide = [&](unsigned i) {
      return Expr(b, added[i]).to(b.getI64Type());
    };
    Expr sizeX = wide(2), sizeY = wide(3), sizeZ = wide(4), blocks = wide(5),
         block = wide(8);
    Expr subBlock =
        isMixed ? Expr(b, SubBlockOp::create(b, b.getI64Type())) : i64(b, 0);
    // Blocks are launched along x alone, so there is one along y.
    Memory memory(b, added[0], block, subBlock, isMixed ? 2 : 1, wide(6) - 1);
    Core core{DenseMap<Value, Value>(),
              effects.knowsEveryRoot() ? Expr(b, added[1]) != 0
                                       : boolean(b, true),
              subBlock == 0,
              {},
              block,
              operandBytes,
              productBytes,
              isMixed};
    // Waiting for a lock would also need both vector cores to agree.
    bool needsLock = effects.needsExclusion() && !isMixed;
    if (needsLock)
      core.tickets = memref::ViewOp::create(
          b, MemRefType::get(ShapedType::kDynamic, b.getI32Type()),
          entry.getArgument(0), toIndex(b, i64(b, 0)),
          toIndex(b, i64(b, kMaxBlocks)));
    Values arguments;
    for (auto [source, passed] :
         llvm::zip(own, entry.getArguments().drop_front(2))) {
      if (getPointee(source))
        arguments.push_back(getAddress(b, core.roots[source] = passed));
      else
        arguments.push_back(source.use_empty()
                                ? Value(passed)
                                : Expr(b, passed).to(source.getType()));
    }
    llvm::append_range(arguments, added.slice(2, tile::kGridRank));

    auto programs = scf::ForOp::create(b, block, sizeX * sizeY * sizeZ, blocks);
    func::ReturnOp::create(b);
    b.setInsertionPointToStart(programs.getBody());
    Expr program(b, programs.getInductionVar()), row = program / sizeX;
    for (Expr id : {program % sizeX, row % sizeY, row / sizeY})
      arguments.push_back(id.to(b.getI32Type()));
    Plan plan(kernel, elements);
    LogicalResult emitted = Emitter(b, plan, effects, memory, core)
                                .emitKernel(kernel.front(), arguments);

    recordFact(entry, "spill_bytes",
               b.getI64IntegerAttr(memory.finish() * (isMixed ? 2 : 1)));
    recordFact(entry, "lock_words",
               b.getI64IntegerAttr(needsLock ? kMaxBlocks / 2 : 0));
    recordFact(entry, "max_blocks",
               b.getI64IntegerAttr(
                   effects.needsExclusion() && isMixed ? 1 : kMaxBlocks));
    recordFact(entry, "sub_tile_elements",
               b.getI64IntegerAttr(std::min<int64_t>(largest, elements)));
    return emitted;
  }
};
} // namespace
} // namespace flagtree::ascend
