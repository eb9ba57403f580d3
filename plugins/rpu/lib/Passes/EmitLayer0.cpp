#include "Emit/Emitter.h"
#include "flagtree/Transforms/Accesses.h"

using namespace mlir;

namespace flagtree::rpu {
#define GEN_PASS_DEF_EMITLAYER0
#include "Passes.h.inc"

/// Parameters share this many registers of 16 bits.
static constexpr int kSlots = 62;

/// A user's name may be one of C++ or of Layer0, or not ASCII.
static std::string makeEntryName(StringRef name) {
  std::string entry = "triton_";
  for (char letter : name)
    entry += llvm::isAlnum(letter) ? letter : '_';
  return entry;
}

/// Records the arguments that are `written`, and those that are
/// `read_as_integers`. An integer is read whenever it is needed, so nothing may
/// write it.
static LogicalResult recordAccesses(func::FuncOp kernel,
                                    const Accesses &accesses) {
  SetVector<int64_t> written, integers;
  for (auto [access, argument] : accesses) {
    if (!argument)
      return access->emitOpError("needs flagtree-trace-pointers");
    unsigned index = argument.getArgNumber();
    if (isFloat(getAccessedValue(access)) && access->getNumResults() == 0)
      written.insert(index);
    else if (!isFloat(getAccessedValue(access)) && access->getNumResults())
      integers.insert(index);
    if (written.contains(index) && integers.contains(index))
      return access->emitError(
          "the RPU cannot read integers from memory that the kernel writes");
  }
  OpBuilder b(kernel);
  recordFact(kernel, "written", b.getI64ArrayAttr(written.getArrayRef()));
  recordFact(kernel, "read_as_integers",
             b.getI64ArrayAttr(integers.getArrayRef()));
  return success();
}

static LogicalResult emit(func::FuncOp kernel) {
  Accesses accesses(kernel);
  if (failed(recordAccesses(kernel, accesses)))
    return failure();
  auto own = kernel.getArguments().drop_back(tile::kGridArguments),
       sizes = kernel.getArguments()
                   .drop_front(own.size())
                   .take_front(tile::kGridRank),
       places = kernel.getArguments().take_back(tile::kGridRank);
  bool takesGrid =
      llvm::any_of(sizes, [](Value size) { return !size.use_empty(); });
  SmallVector<BlockArgument> passed;
  for (bool takesFloats : {false, true}) {
    for (BlockArgument argument : own)
      if (!argument.use_empty() && isFloat(argument) == takesFloats)
        passed.push_back(argument);
    if (takesGrid && !takesFloats)
      llvm::append_range(passed, sizes);
  }

  Builder b(kernel.getLoc(), kernel);
  auto twin = func::FuncOp::create(b, makeEntryName(kernel.getName()),
                                   b.getFunctionType({}, {}));
  b.setInsertionPointToEnd(twin.addEntryBlock());
  IRMapping scalars, parameters;
  int slots = 0;
  for (BlockArgument argument : passed) {
    bool isPointer = isPointerArgument(argument);
    Type type = argument.getType();
    Type parameterType =
        isPointer ? MemRefType::get(ShapedType::kDynamic, b.getF16Type())
        : type.isF16() || type.isInteger(64) ? type
                                             : b.getI32Type();
    Expr parameter(b,
                   twin.front().addArgument(parameterType, argument.getLoc()));
    parameters.map(argument, Value(parameter));
    scalars.map(argument, Value(isPointer ? Expr::constant(b, type, 0)
                                          : parameter.to(type)));
    slots += isPointer ? 2 : getElementBits(parameterType) / 16;
  }
  if (slots > kSlots)
    return kernel.emitError("the kernel's parameters take ")
           << slots << " registers, and the RPU has " << kSlots;
  twin.setType(b.getFunctionType(twin.front().getArgumentTypes(), {}));
  for (auto [axis, place] : llvm::enumerate(places))
    scalars.map(place, BlockOp::create(b, axis).getResult());

  DenseMap<Operation *, Value> pointers;
  for (auto [access, argument] : accesses)
    pointers[access] = parameters.lookup(argument);
  if (failed(Emitter(b, scalars, pointers).emitKernel(kernel.front())))
    return failure();
  func::ReturnOp::create(b);
  recordFact(twin, "entry", twin.getSymNameAttr());
  recordFact(twin, "parameters",
             b.getI64ArrayAttr(llvm::map_to_vector(
                 passed, [](BlockArgument argument) -> int64_t {
                   return argument.getArgNumber();
                 })));
  kernel.erase();
  return success();
}

namespace {
struct EmitLayer0 : impl::EmitLayer0Base<EmitLayer0> {
  void runOnOperation() override {
    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (failed(emit(kernel)))
        return signalPassFailure();
  }
};
} // namespace
} // namespace flagtree::rpu
