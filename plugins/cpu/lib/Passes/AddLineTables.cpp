#include "Passes/Passes.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_ADDLINETABLES
#include "Passes.h.inc"

static LLVM::DIFileAttr getFile(FileLineColLoc line) {
  return LLVM::DIFileAttr::get(line.getContext(), line.getFilename(), "");
}

static void addScopes(LLVM::LLVMFuncOp function, LLVM::DICompileUnitAttr unit,
                      FileLineColLoc start, StringAttr name) {
  MLIRContext *context = function.getContext();
  LLVM::DIFileAttr file = unit.getFile();
  auto subprogram = LLVM::DISubprogramAttr::get(
      context, DistinctAttr::create(UnitAttr::get(context)), unit, file, name,
      /*linkageName=*/StringAttr(), file, start.getLine(), start.getLine(),
      LLVM::DISubprogramFlags::Definition | LLVM::DISubprogramFlags::Optimized,
      LLVM::DISubroutineTypeAttr::get(context, {}), {}, {});
  DenseMap<Location, LocationAttr> scoped;
  auto addScope = [&](Location location) -> Location {
    LocationAttr &known = scoped[location];
    if (known)
      return known;
    FileLineColLoc line = findSourceLine(location);
    line = line ? line : start;
    LLVM::DIScopeAttr scope = subprogram;
    if (getFile(line) != file)
      scope = LLVM::DILexicalBlockFileAttr::get(scope, getFile(line), 0);
    Location row = FileLineColLoc::get(line.getFilename(), line.getLine(), 0);
    return known = FusedLoc::get(context, row, scope);
  };
  function.getBody().walk(
      [&](Operation *op) { op->setLoc(addScope(op->getLoc())); });
  function->setLoc(FusedLoc::get(context, Location(start), subprogram));
}

namespace {
struct AddLineTables : impl::AddLineTablesBase<AddLineTables> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto name = module->getAttrOfType<StringAttr>(kKernelNameAttr);
    LLVM::DICompileUnitAttr unit;
    FileLineColLoc start;
    for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
      if (!start && !function.isExternal())
        start = findSourceLine(function.getLoc());
      if (!start || function.isExternal())
        continue;
      constexpr unsigned kLanguageC = 2;
      if (!unit)
        unit = LLVM::DICompileUnitAttr::get(
            DistinctAttr::create(UnitAttr::get(&getContext())), kLanguageC,
            getFile(start), StringAttr::get(&getContext(), "FlagTree"),
            /*isOptimized=*/true, LLVM::DIEmissionKind::Full,
            LLVM::DINameTableKind::None);
      addScopes(function, unit, start, name ? name : function.getSymNameAttr());
    }
  }
};
} // namespace
} // namespace flagtree::cpu
