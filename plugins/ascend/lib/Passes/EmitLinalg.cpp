// The entry of a kernel: its arguments, and the loop over programs.

#include "Emit/Emitter.h"
#include "Runtime/Arguments.h"

#include "mlir/Analysis/SliceAnalysis.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_DEF_EMITLINALG
#include "Passes.h.inc"

/// The element type of an argument on the chip. Null if it is no pointer.
static Type getPointee(BlockArgument argument) {
  auto kernel = cast<func::FuncOp>(argument.getOwner()->getParentOp());
  auto attribute = kernel.getArgAttrOfType<TypeAttr>(argument.getArgNumber(),
                                                     tile::kPointeeAttr);
  if (!attribute)
    return {};
  Type pointee = attribute.getValue();
  bool isNative = pointee.isF16() || pointee.isBF16() || pointee.isF32();
  return isNative ? pointee : getStoredType(getBitsType(pointee));
}

/// An argument has one element type, so it cannot stand for a cast pointer.
static void forgetCastPointers(func::FuncOp kernel) {
  for (auto [access, argument] : Accesses(kernel))
    if (argument && getPointee(argument) != getStoredType(getElementTypeOrSelf(
                                                getAccessedValue(access))))
      access->removeAttr(kArgumentAttr);
}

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

static bool canDivide(func::FuncOp kernel) {
  Operation *obstacle = findIndivisible(kernel);
  if (obstacle)
    remarkDeclined(obstacle->getLoc(), "two cores",
                   "only one vector core may run this, so the other repeats "
                   "its work in the whole kernel");
  return !obstacle;
}

static func::FuncOp createEntry(Builder &b, func::FuncOp kernel,
                                const Accesses &accesses, bool isMixed) {
  Type bytes = MemRefType::get(ShapedType::kDynamic, b.getI8Type());
  auto own = kernel.getArguments().drop_back(tile::kGridArguments);
  AddedArguments<Type> added;
  SmallVector<Type> inputs(added.before().size(), bytes);
  llvm::append_range(inputs, llvm::map_range(own, getPassedType));
  for (auto slot : added.after())
    inputs.push_back(slot.isAddress ? bytes : b.getI32Type());
  inputs.append(added.block.size(), b.getI32Type());
  auto entry =
      func::FuncOp::create(b, kernel.getName(), b.getFunctionType(inputs, {}));
  entry->setAttr("SyncBlockLockArgIdx", b.getI64IntegerAttr(0));
  entry->setAttr("WorkspaceArgIdx", b.getI64IntegerAttr(1));
  entry->setAttr("global_kernel", b.getStringAttr("local"));
  entry->setAttr("mix_mode", b.getStringAttr(isMixed ? "mix" : "aiv"));
  entry->setAttr("parallel_mode", b.getStringAttr("simd"));

  SmallVector<int64_t> written;
  for (BlockArgument argument : own)
    if (getPointee(argument) && accesses.mayBeWritten(argument))
      written.push_back(argument.getArgNumber());
  recordFact(entry, "written_arguments", b.getI64ArrayAttr(written));
  return entry;
}

namespace {
struct EmitLinalg : impl::EmitLinalgBase<EmitLinalg> {
  using Base::Base;

  void runOnOperation() override {
    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (failed(emit(kernel)))
        return signalPassFailure();
      kernel.erase();
    }
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerVendorDialects(registry);
  }

  LogicalResult emit(func::FuncOp kernel) {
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
    forgetCastPointers(kernel);
    Accesses accesses(kernel);
    func::FuncOp entry = createEntry(b, kernel, accesses, isMixed);
    b.setInsertionPointToStart(entry.addEntryBlock());

    auto added = AddedArguments<Value>::of(entry.getArguments());
    auto wide = [&](Value word) { return Expr(b, word).to(b.getI64Type()); };
    Expr sizeX = wide(added.grid[0]), sizeY = wide(added.grid[1]),
         sizeZ = wide(added.grid[2]), blocks = wide(added.blocks[0]),
         block = wide(added.block[0]);
    Expr subBlock =
        isMixed ? Expr(b, SubBlockOp::create(b, b.getI64Type())) : i64(b, 0);
    // Blocks are launched along x alone, so there is one along y.
    Memory memory(b, elements, added.spill, block, subBlock, isMixed ? 2 : 1,
                  wide(added.blocks[1]) - 1);
    memory.mayWrite = subBlock == 0;
    if (isMixed && dividesTiles && canDivide(kernel))
      memory.pairIndex = subBlock;
    recordFact(entry, "divides_tiles", bool(memory.pairIndex));
    // The vendor's compiler would make the cube core follow a loop that
    // branches on a tensor's elements, and that core cannot read the unified
    // buffer.
    memory.readsIndicesFromMemory = isMixed;
    if (copiesRows)
      memory.shortestRowBytes = kBlockBytes;
    Core core{Expr(b, added.mayAlias) != 0,
              {},
              operandBytes,
              productBytes,
              branchesOnDots};
    // Waiting for a lock would also need both vector cores to agree.
    bool needsLock = needsExclusion(accesses) && !isMixed;
    if (needsLock) {
      Value tickets = memref::ViewOp::create(
          b, MemRefType::get(ShapedType::kDynamic, b.getI32Type()), added.lock,
          toIndex(b, i64(b, 0)), toIndex(b, i64(b, kMaxBlocks)));
      core.lock = {{tickets, {}}, kMaxBlocks, block, findGreatest};
    }
    Values arguments;
    for (auto [source, passed] :
         llvm::zip(kernel.getArguments().drop_back(tile::kGridArguments),
                   entry.getArguments().drop_front(added.before().size()))) {
      if (getPointee(source))
        arguments.push_back(memory.addArgument(source, passed));
      else
        arguments.push_back(source.use_empty()
                                ? Value(passed)
                                : Expr(b, passed).to(source.getType()));
    }
    llvm::append_range(arguments, added.grid);

    auto programs = scf::ForOp::create(b, block, sizeX * sizeY * sizeZ, blocks);
    func::ReturnOp::create(b);
    b.setInsertionPointToStart(programs.getBody());
    Expr program(b, programs.getInductionVar()), row = program / sizeX;
    for (Expr id : {program % sizeX, row % sizeY, row / sizeY})
      arguments.push_back(id.to(b.getI32Type()));
    Emitter emitter(memory, accesses, core);
    emitter.findDirectStore(kernel.front());
    LogicalResult emitted = emitter.emitKernel(kernel.front(), arguments);

    recordFact(entry, "spill_bytes", memory.finish() * (isMixed ? 2 : 1));
    recordFact(entry, "lock_words", needsLock ? kMaxBlocks / 2 : 0);
    recordFact(entry, "max_blocks",
               needsExclusion(accesses) && isMixed ? 1 : kMaxBlocks);
    recordFact(entry, "sub_tile_elements",
               std::min<int64_t>(largest, elements));
    return emitted;
  }
};
} // namespace
} // namespace flagtree::ascend
