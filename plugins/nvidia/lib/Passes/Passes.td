// Rewrites of TTIR, which Triton's own TritonGPU pipeline then compiles.

#ifndef FLAGTREE_NVIDIA_PASSES_TD
#define FLAGTREE_NVIDIA_PASSES_TD

include "mlir/Pass/PassBase.td"

class NvidiaPass<string name> : Pass<"flagtree-nvidia-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect"];
}

def Threads : Option<"threads", "threads", "unsigned", "128",
                     "The number of threads that share a tile">;

def ChecksSigns : Option<"checksSigns", "checks-signs", "bool", "true",
                         "Whether the launcher may be asked to check dividends">;

def SpecializeAlignment : NvidiaPass<"specialize-alignment"> {
  let summary = "Tell Triton that 2, 4 or 8 divides the arguments where that matters";
  let description = [{
    Finds for each argument the least divisor that gives every access its full
    width. Those above 1 are recorded as `relevant`, with the divisor that the
    kernel now assumes.
  }];
  let options = [Threads,
                 ListOption<"divisors", "divisors", "int64_t",
                            "What divides each argument; 0 to leave one alone">,
                 ChecksSigns];
}

def UseTensorMaps : NvidiaPass<"use-tensor-maps"> {
  let summary = "Load the operands of products in loops with the tensor memory accelerator";
  let description = [{
    The tensor map is a window of the tile's size and row stride. Its outer
    coordinates move it anywhere in memory, and its inner ones push the lanes
    that are masked off over its edge, where they read as zero. So it serves any
    base and any rectangular mask. The launcher checks the analysis' guards.

    An index that wraps with `%` becomes a mask if the wrapped lanes are never
    stored. Loads that a write of the same kernel may precede stay as they are,
    as the accelerator is not ordered with it.
  }];
  let options = [Option<"spelledAsTensor", "spelled-as-tensor", "bool", "true",
                        "How this release of Triton writes a descriptor's type">];
}

def VersionFullTiles : NvidiaPass<"version-full-tiles"> {
  let summary = "Add a version without masks, for tiles that are not at an edge";
  let description = [{
    Triton cannot make an access wider than the run of lanes on which it knows
    the mask to be constant, so one ragged size makes every access scalar.
    Where the addresses alone would allow wider ones, the rest of the block is
    copied without those masks, under a run-time check that they all hold. A
    loop that carries tiles runs such a copy up to its first ragged step.

    Code that Triton pipelines is left as it is.
  }];
  let options = [Threads];
}

def SkipFullSelects : NvidiaPass<"skip-full-selects"> {
  let summary = "Mask the result of a product only in tiles that an edge crosses";
}

def RuleOutEmptyLoops : NvidiaPass<"rule-out-empty-loops"> {
  let summary = "Assume that a loop that sums products has a step, which the launcher checks";
  let description = [{
    Triton waits for the last product after the loop. If the sum can reach that
    wait without entering the loop, ptxas makes each product wait for the one
    before it.
  }];
}

def DivideByMultiplying : NvidiaPass<"divide-by-multiplying"> {
  let summary = "Divide tiles by a number that is fixed for a launch, by multiplying";
  let description = [{
    The launcher computes the multiplier and the shift, and checks that the
    divisor is positive.
  }];
}

def WithholdFalseFacts : NvidiaPass<"withhold-false-facts"> {
  let summary = "Override Triton's analysis of runs and divisors where it is wrong";
  let description = [{
    Triton widens accesses by that analysis, and computes only one element of a
    run that it takes for constant. Hints that claim nothing replace its errors.
  }];
  let options = [ChecksSigns,
                 Option<"overratesDivisors", "overrates-divisors", "bool", "true",
                        "Whether this release of Triton keeps the divisor of a run's "
                        "first element when an operation breaks the run">];
}

def HalveReductions : NvidiaPass<"halve-reductions"> {
  let summary = "Reduce along axes of size two only";
  let description = [{
    At most one bit of a thread's number then moves along the axis, which older
    releases of Triton get right in any layout.
  }];
}

def OverlapLaunches : NvidiaPass<"overlap-launches"> {
  let summary = "Prepare a kernel for programmatic dependent launch";
  let description = [{
    The kernel first waits for the one before it to finish, so only its launch
    overlaps. One that is sure to be short then lets the next one start to wait.
  }];
}

#endif // FLAGTREE_NVIDIA_PASSES_TD
