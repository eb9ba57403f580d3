#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Offsets/Passes.h"
#include "flagtree/Transforms/Passes.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/InliningUtils.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace flagtree;

namespace {
#define GEN_PASS_REGISTRATION
#include "flagtree/Lowering/Passes.h.inc"

struct InlineEverything : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

struct Options : PassPipelineOptions<Options> {
  // A plugin for interface 1.1 does not know `tile.barrier`.
  Option<bool> keepBarriers{*this, "keep-barriers",
                            llvm::cl::desc("Emit tile.barrier")};
};
} // namespace

static void buildPipeline(OpPassManager &pipeline, const Options &options) {
  pipeline.addPass(createWidenOffsets());
  pipeline.addPass(createConvertFunctions({options.keepBarriers}));
  // Early returns become `scf`, which leaves each function a single block.
  pipeline.addPass(createLiftControlFlowToSCFPass());
  pipeline.addPass(createInlinerPass());
  pipeline.addPass(createSymbolDCEPass());
  OpPassManager &kernel = pipeline.nest<func::FuncOp>();
  kernel.addPass(createExpandScaledDots());
  kernel.addPass(createScalarizeAdvance());
  kernel.addPass(createStructureAccesses());
  kernel.addPass(createConvertToTiles());
  kernel.addPass(createCanonicalizerPass());
  kernel.addPass(createCSEPass());
}

void flagtree::registerLowering(DialectRegistry &registry) {
  tt::registerTTIRDialects(registry);
  tile::registerTileIRDialects(registry);
  registry.addExtension(+[](MLIRContext *, tt::TTDialect *dialect) {
    dialect->addInterfaces<InlineEverything>();
  });
  registry.addExtension(+[](MLIRContext *, tile::TileDialect *dialect) {
    dialect->addInterfaces<InlineEverything>();
  });
  registerPasses();
  registerOffsetPasses();
  registerTransforms();
  registerCanonicalizerPass();
  registerCSEPass();
  PassPipelineRegistration<Options>("flagtree-lower-to-tile-ir",
                                    "Lower TTIR to tile IR", buildPipeline);
}
