#include "Formulas.h"
#include "flagtree/Offsets/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree {
#define GEN_PASS_DEF_WIDENOFFSETS
#define GEN_PASS_REGISTRATION
#include "flagtree/Offsets/Passes.h.inc"

void registerOffsetPasses() { registerPasses(); }

static constexpr StringLiteral kWidenAttr = "tt.flagtree_widen";

static bool isWord(Value value) {
  return getElementTypeOrSelf(value).isInteger(32);
}

static bool mayOverflow(Value value) {
  return isWord(value) &&
         isa_and_present<AddIOp, SubIOp, MulIOp, ShLIOp>(value.getDefiningOp());
}

template <typename Cast> static void convert(OpOperand &use, unsigned bits) {
  Builder b(use.getOwner()->getLoc(), use.getOwner());
  Type type = withElementType(use.get().getType(), b.getIntegerType(bits));
  use.set(Cast::create(b, type, use.get()));
}

static void widen(const Flows &flows, ArrayRef<Value> words) {
  SetVector<OpOperand *> wideUses;
  auto takeOperands = [&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (isWord(operand.get()))
        wideUses.insert(&operand);
  };
  SmallVector<OpOperand *> uses;
  for (Value word : words) {
    if (const Joint *joint = flows.find(word))
      wideUses.insert_range(joint->sources);
    else
      takeOperands(word.getDefiningOp());
    for (OpOperand &use : word.getUses()) {
      uses.push_back(&use);
      Operation *user = use.getOwner();
      if (isa<tt::AddPtrOp, SIToFPOp, ExtSIOp>(user) ||
          (isa<CmpIOp>(user) && !isUnsignedComparison(user)))
        takeOperands(user);
    }
  }
  for (Value word : words)
    word.setType(withElementType(word.getType(),
                                 IntegerType::get(word.getContext(), 64)));
  for (OpOperand *use : uses)
    if (!wideUses.contains(use))
      convert<TruncIOp>(*use, 32);
  for (OpOperand *use : wideUses)
    if (isWord(use->get()))
      convert<ExtSIOp>(*use, 64);
  for (OpOperand *use : wideUses)
    if (auto extension = dyn_cast<ExtSIOp>(use->getOwner());
        extension && extension.getIn().getType() == extension.getType())
      replaceOp(extension, extension.getIn());
}

static void repair(tt::FuncOp kernel) {
  Flows flows(kernel);
  Formulas formulas(kernel);
  Builder b(kernel.getLoc(), kernel);
  SmallVector<Attribute> checks;
  SetVector<Value> words;
  for (BlockArgument pointer : kernel.getArguments()) {
    unsigned index = pointer.getArgNumber();
    Attribute place = kernel.getArgAttr(index, kArgumentAttr);
    if (!place || !isa<tt::PointerType>(pointer.getType()))
      continue;
    OffsetArithmetic arithmetic(flows, pointer);
    if (kernel.getArgAttr(index, kWidenAttr))
      words.insert_range(llvm::make_filter_range(arithmetic.values, isWord));
    for (Value value : llvm::make_filter_range(arithmetic.values, mayOverflow))
      checks.push_back(b.getDictionaryAttr({
          {"argument", place},
          {"unit_bytes", b.getI64IntegerAttr(arithmetic.unitBytes)},
          {"formula", b.getI64IntegerAttr(formulas.describe(value))},
          {"place",
           b.getStringAttr(describeLocation(value.getDefiningOp()->getLoc()))},
      }));
  }
  recordFact(kernel, "offset_checks", b.getArrayAttr(checks));
  recordFact(kernel, "offset_formulas", formulas.finish());
  recordFact(kernel, "has_wide_offsets", b.getBoolAttr(!words.empty()));
  for (Value word : llvm::make_filter_range(words, mayOverflow))
    remarkDone(word.getDefiningOp()->getLoc(), "offsets",
               "they have 64 bits, as 32 would overflow in this launch");
  widen(flows, words.getArrayRef());
}

namespace {
struct WidenOffsets : impl::WidenOffsetsBase<WidenOffsets> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tt::FuncOp>()) {
      auto indices = llvm::seq(kernel.getNumArguments());
      if (llvm::none_of(indices, [&](unsigned index) {
            return kernel.getArgAttr(index, kArgumentAttr);
          }))
        continue;
      repair(kernel);
      for (unsigned index : indices)
        for (StringRef name : {kArgumentAttr, kWidenAttr})
          kernel.removeArgAttr(index, name);
    }
  }
};
} // namespace
} // namespace flagtree
