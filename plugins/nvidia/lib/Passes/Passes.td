// Rewrites of TTIR, which Triton's own TritonGPU pipeline then compiles.

#ifndef FLAGTREE_NVIDIA_PASSES_TD
#define FLAGTREE_NVIDIA_PASSES_TD

include "mlir/Pass/PassBase.td"

def VersionFullTiles
    : Pass<"flagtree-nvidia-version-full-tiles", "::mlir::ModuleOp"> {
  let summary = "Add a version without masks, for tiles that are not at an edge";
  let description = [{
    Triton cannot make an access wider than the run of lanes on which it knows
    the mask to be constant, so one ragged size makes every access scalar.
    Where the addresses alone would allow wider ones, the rest of the block is
    copied without those masks, under a run-time check that they all hold.

    Code that Triton pipelines, or that hands tiles on, is left as it is.
  }];
  let options = [Option<"threads", "threads", "unsigned", "128",
                        "The number of threads that share a tile">];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect"];
}

#endif // FLAGTREE_NVIDIA_PASSES_TD
