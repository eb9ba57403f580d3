#include "Dialect/TTGIR.h"
#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_HIDEUNKNOWN
#define GEN_PASS_DEF_RESTOREUNKNOWN
#include "Passes.h.inc"

/// On a placeholder: the text of the original operation's name, attributes and
/// properties.
static constexpr StringLiteral kHiddenAttr = "flagtree.hidden";

/// Removes the attribute whose only purpose was to make Triton print the
/// generic form.
static void dropMarker(ModuleOp module) {
  for (Operation &function : module)
    function.removeAttr("ttg.target");
  module->setAttr(kRewrittenAttr, UnitAttr::get(module.getContext()));
}

static void hide(Builder &b, Operation *op) {
  SmallVector<Attribute> parts{op->getName().getIdentifier(),
                               op->getDiscardableAttrDictionary()};
  if (Attribute properties = op->getPropertiesAsAttribute())
    parts.push_back(properties);
  SmallVector<Type> types(op->getResultTypes());
  types.push_back(b.getI1Type());
  Operation *standIn =
      UnrealizedConversionCastOp::create(b, types, op->getOperands());
  standIn->setAttr(kHiddenAttr, b.getStringAttr(llvm::formatv(
                                    "{0}", b.getArrayAttr(parts))));
  // The cast has no side effects, so this use keeps it from being erased.
  ttg::create(b, "tt.assert", {}, standIn->getResults().back(),
              {b.getNamedAttr("message", b.getStringAttr(""))});
  replaceOp(op, standIn->getResults().drop_back());
}

static void restore(Builder &b, Operation *standIn, ArrayAttr parts) {
  ValueRange results = standIn->getResults().drop_back();
  OperationState state(b.getLoc(), cast<StringAttr>(parts[0]),
                       standIn->getOperands(), results.getTypes(),
                       cast<DictionaryAttr>(parts[1]).getValue());
  if (parts.size() > 2)
    state.propertiesAttr = parts[2];
  Operation *op = static_cast<OpBuilder &>(b).create(state);
  for (auto [old, restored] : llvm::zip_equal(results, op->getResults()))
    old.replaceAllUsesWith(restored);
  standIn->getResults().back().user_begin()->erase();
  standIn->erase();
}

namespace {
struct HideUnknown : impl::HideUnknownBase<HideUnknown> {
  void runOnOperation() override {
    DialectRegistry registry;
    tt::registerTTIRDialects(registry);
    MLIRContext known(registry, MLIRContext::Threading::DISABLED);
    known.loadAllAvailableDialects();
    dropMarker(getOperation());
    rewriteEach(getOperation(), [&](Builder &b, Operation *op) {
      if (!known.isOperationRegistered(op->getName().getStringRef()) &&
          op->getNumRegions() == 0 && op != &op->getBlock()->back())
        hide(b, op);
    });
  }
};

struct RestoreUnknown : impl::RestoreUnknownBase<RestoreUnknown> {
  void runOnOperation() override {
    dropMarker(getOperation());
    rewriteEach<UnrealizedConversionCastOp>(getOperation(), [](Builder &b,
                                                               Operation *op) {
      if (auto text = op->getAttrOfType<StringAttr>(kHiddenAttr))
        restore(b, op, cast<ArrayAttr>(parseAttribute(text, b.getContext())));
    });
  }
};
} // namespace
} // namespace flagtree::nvidia
