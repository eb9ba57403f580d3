#include "Schedule/Ptx.h"
#include "Dialect/TTGIR.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia::ptx {

static Value createAssembly(Builder &b, const Twine &text,
                            const Twine &constraints, bool isPure,
                            ValueRange operands) {
  return ttg::create(b, "tt.elementwise_inline_asm", b.getI32Type(), operands,
                     {{"asm_string", b.getStringAttr(text)},
                      {"constraints", b.getStringAttr(constraints)},
                      {"pure", b.getBoolAttr(isPure)},
                      {"packed_element", b.getI32IntegerAttr(1)}})
      ->getResult(0);
}

void emit(Builder &b, const Twine &text, ValueRange operands) {
  std::string constraints = "=r";
  for (Type type : operands.getTypes())
    constraints += type.isInteger(1) ? ",b" : type.isInteger(64) ? ",l" : ",r";
  createAssembly(b, "{ " + text + " } // $0", constraints + ",~{memory}",
                 /*isPure=*/false, operands);
}

Expr getThread(Builder &b) {
  return {b, createAssembly(b, "mov.u32 $0, %tid.x;", "=r", true, {})};
}

/// Casts `value` to the LLVM type that Triton lowers it to. The cast folds away
/// in that lowering.
static Value getLowered(Builder &b, Value value, Type lowered) {
  return UnrealizedConversionCastOp::create(b, lowered, value).getResult(0);
}

Expr getAddress(Builder &b, Value view) {
  constexpr unsigned kSharedSpace = 3;
  int64_t rank = cast<ttg::MemDescType>(view.getType()).getTile().getRank();
  SmallVector<Type> baseAndOffsets(rank + 1, b.getI32Type());
  baseAndOffsets[0] = LLVM::LLVMPointerType::get(b.getContext(), kSharedSpace);
  Value parts = getLowered(
      b, view,
      LLVM::LLVMStructType::getLiteral(b.getContext(), baseAndOffsets));
  Value base = LLVM::ExtractValueOp::create(b, parts, ArrayRef<int64_t>{0});
  return {b, LLVM::PtrToIntOp::create(b, b.getI32Type(), base)};
}

void initBarrier(Builder &b, Value barrier, int64_t arrivals) {
  emit(b, "mbarrier.init.shared::cta.b64 [$1], " + Twine(arrivals) + ";",
       barrier);
}

void waitBarrier(Builder &b, Value barrier, Value parity) {
  emit(b,
       ".reg .pred done; again: "
       "mbarrier.try_wait.parity.shared::cta.b64 done, [$1], $2; "
       "@!done bra.uni again;",
       {barrier, parity});
}

void arriveAsWarp(Builder &b, Value barrier, Value condition) {
  emit(b, "bar.warp.sync -1; @$2 mbarrier.arrive.shared::cta.b64 _, [$1];",
       {barrier, ((getThread(b) & (kWarpSize - 1)) == 0) & condition});
}

void fenceShared(Builder &b) { emit(b, "fence.proxy.async.shared::cta;"); }

/// Calls `copy` for each TMA box of a tile. It gets the PTX operands, where
/// `$1` is the box's address in shared memory and `$2` the tensor map, and the
/// text of the box's coordinates.
static void forEachBox(Builder &b, Value descriptor, ValueRange indices,
                       Value view,
                       function_ref<void(Values, std::string)> copy) {
  RankedTensorType tile = cast<ttg::MemDescType>(view.getType()).getTile();
  int64_t swizzle = ttg::getSwizzleBytes(ttg::getLayout(tile));
  int64_t boxColumns = swizzle / getElementBytes(tile);
  Value map = LLVM::PtrToIntOp::create(
      b, b.getI64Type(),
      getLowered(b, descriptor, LLVM::LLVMPointerType::get(b.getContext())));
  Expr address = getAddress(b, view);
  for (int64_t box = 0; box < tile.getDimSize(1) / boxColumns; ++box) {
    Values operands{address + box * tile.getDimSize(0) * swizzle, map,
                    Expr(b, indices.back()) + box * boxColumns};
    std::string place = "[$2, {$3";
    for (Value index : llvm::reverse(indices.drop_back())) {
      operands.push_back(index);
      place += ", $" + std::to_string(operands.size());
    }
    copy(operands, place + "}]");
  }
}

void loadTile(Builder &b, Value descriptor, ValueRange indices, Value view,
              Value barrier) {
  constexpr StringLiteral kElected =
      ".reg .pred elected; elect.sync _|elected, -1; @elected ";
  RankedTensorType tile = cast<ttg::MemDescType>(view.getType()).getTile();
  emit(b,
       kElected + "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], " +
           Twine(tile.getNumElements() * getElementBytes(tile)) + ";",
       barrier);
  forEachBox(b, descriptor, indices, view,
             [&](Values operands, std::string place) {
               operands.push_back(barrier);
               emit(b,
                    kElected + "cp.async.bulk.tensor." + Twine(indices.size()) +
                        "d.shared::cluster.global.mbarrier::complete_tx::bytes "
                        "[$1], " +
                        place + ", [$" + Twine(operands.size()) + "];",
                    operands);
             });
}

void storeTile(Builder &b, Value descriptor, ValueRange indices, Value view) {
  forEachBox(b, descriptor, indices, view,
             [&](Values operands, std::string place) {
               emit(b,
                    "cp.async.bulk.tensor." + Twine(indices.size()) +
                        "d.global.shared::cta.bulk_group " + place + ", [$1];",
                    operands);
             });
  emit(b, "cp.async.bulk.commit_group;");
}

} // namespace flagtree::nvidia::ptx
