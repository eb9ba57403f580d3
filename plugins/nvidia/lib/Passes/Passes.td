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

def ChooseWarps : NvidiaPass<"choose-warps"> {
  let summary = "Find out whether a kernel with 4 warps should have 8";
  let description = [{
    The fact `num_warps` says so. It follows from the shapes of the tiles alone,
    so that no size of a tensor can change the order of a sum.
  }];
}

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
                        "How this release of Triton writes a descriptor's type">,
                 Option<"mapsStores", "maps-stores", "bool", "true",
                        "Whether a scheduled kernel may store through a tensor map">];
}

def MoveBases : NvidiaPass<"move-bases"> {
  let summary = "Add the start of a misaligned tile to its pointer once, not to each offset";
  let description = [{
    In a loop, `row + (start + arange(0, n))` becomes `(row + start) + arange(0, n)`
    where `n` divides `start`, so that the 32-bit sum cannot wrap. Each element's
    access then needs no address of its own, only a constant offset.
  }];
  let options = [Threads];
}

def ExplainWidths : NvidiaPass<"explain-widths"> {
  let summary = "Say in remarks how wide Triton will make each access, or why it cannot";
  let options = [Threads];
}

def SinkReductions : NvidiaPass<"sink-reductions"> {
  let summary = "Reduce once after a loop, and not in each iteration";
  let description = [{
        for i: total += sum(x[i])

    becomes

        for i: lanes += x[i]
        total += sum(lanes)

    so that the warps of a program no longer meet in every iteration. The order
    of a sum then depends on the loop's bounds and the tile's layout, as before.
  }];
  let options = [Threads];
}

def StreamLoads : NvidiaPass<"stream-loads"> {
  let summary = "Keep more loads in flight in loops without a dot";
  let description = [{
    A copy of the loop takes several iterations at a time, and starts all their
    loads first. It runs for as long as no load would pass a store to the same
    addresses, and the loop itself takes the rest.

    Where registers do not allow that, one thread asks for the next contiguous
    tile to be brought into the L2 cache.
  }];
  let options = [Threads,
                 Option<"registers", "registers", "int64_t", "32",
                        "How many of a thread's registers may wait for loads">,
                 Option<"mostIterations", "most-iterations", "int64_t", "4",
                        "How many iterations may be taken at a time">,
                 Option<"prefetchBytes", "prefetch-bytes", "int64_t", "32768",
                        "How far ahead to prefetch">];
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
  let options = [Threads,
                 Option<"splitsLoops", "splits-loops", "bool", "true",
                        "Whether a loop may go on from where its copy has stopped">];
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

def KeepReductions : NvidiaPass<"keep-reductions"> {
  let summary = "Keep a reduction in its loop where Triton would move it wrongly";
  let description = [{
    Triton takes `total -= sum(load(p), 1)` for a running sum too, and finishes
    it after the loop, for only one user of `total`. A factor of one, which it
    cannot see through, prevents that.
  }];
  let options = [Threads,
                 Option<"mixesRows", "mixes-rows", "bool", "true",
                        "Whether this release of Triton takes a thread's registers to go "
                        "along the axis first, whatever the layout">];
}

def GuardFlattening : NvidiaPass<"guard-flattening"> {
  let summary = "Keep a loop with `flatten=True` from running an empty inner loop";
  let description = [{
    Triton takes an inner loop that ends before it starts for one with a step,
    and trusts a `tl.assume` anywhere in the kernel. So the loop now ends no
    earlier than it starts. Triton would also load an inner bound only once,
    before any store, and fails beside a `while`. Such nests stay nested.
  }];
}

def HideUnknown : NvidiaPass<"hide-unknown"> {
  let summary = "Put stand-ins for operations that our TTIR lacks (on the generic form)";
  let description = [{
    The repairs can then read the rest of the kernel. They must not move or
    merge the stand-ins. Operations with regions stay as they are.
  }];
}

def RestoreUnknown : NvidiaPass<"restore-unknown"> {
  let summary = "Undo `hide-unknown` (on the generic form)";
}

def PrepareSchedule : NvidiaPass<"prepare-schedule"> {
  let summary = "Bring a kernel with dots in loops into the form that `specialize-warps` takes";
  let description = [{
    Early returns become `scf.if`, and a tile of pointers that a loop advances
    becomes a scalar. Each load in such a loop is marked with the vector that
    can be copied at once. The fact `schedulable` says whether to go on.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
                           "::mlir::ub::UBDialect"];
}

def OrderPrograms : NvidiaPass<"order-programs"> {
  let summary = "Start with the programs whose loops are longest";
  let description = [{
    In causal attention, `program_id(0)` becomes `num_programs(0) - 1 -
    program_id(0)`, so that the launch does not end with a few long programs.
    `specialize-warps` then declines any kernel whose programs wait for others.
  }];
}

def LoopOverPrograms : NvidiaPass<"loop-over-programs"> {
  let summary = "Let each block run several programs of the grid, one after another";
  let description = [{
    The producer of `specialize-warps` then loads the next program's tiles while
    the consumers store the last one's result. Programs are dealt out in turn,
    so this is only for kernels whose loops are equally long in all of them.
  }];
}

def SpecializeWarps : NvidiaPass<"specialize-warps"> {
  let summary = "Move the loads of loops around dots into producer warps (on TritonGPU IR)";
  let description = [{
    The kernel's own warps become consumers:

        for k: a = load(pa); acc = dot(a, w, acc)

    turns into

        producer: for k: wait(empty[k]); copy(pa, ring[k]); signal(full[k])
        consumer: for k: wait(full[k]); acc = start dot(ring[k], w, acc)
                         wait for the dot of k - 1; signal(empty[k - 1])

    The producer repeats whatever leads to the addresses, loads of indices and
    lengths too. Where it may read what the kernel has stored, it first waits
    for the consumers.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect"];
  let options = [Option<"mostBlocks", "most-blocks", "int64_t", "4",
                        "The most blocks on a multiprocessor">,
                 Option<"givenStages", "given-stages", "int64_t", "0",
                        "A `num_stages` to keep to, or 0">,
                 Option<"reservedBytes", "reserved-bytes", "int64_t", "0",
                        "Shared memory to leave unused">,
                 Option<"carriesDots", "carries-dots", "bool", "true",
                        "Whether a dot may run on into the next iteration">,
                 Option<"keepsAddresses", "keeps-addresses", "bool", "true",
                        "Whether the producer may keep its addresses in registers">,
                 Option<"isNewSpelling", "new-spelling", "bool", "false",
                        "Whether this release of Triton has `ttg.barrier`, and gives the "
                        "captures to the partitions and not to `ttg.warp_specialize`">];
}

def OverlapLaunches : NvidiaPass<"overlap-launches"> {
  let summary = "Prepare a kernel for programmatic dependent launch";
  let description = [{
    The kernel first waits for the one before it to finish, so only its launch
    overlaps. One that is sure to be short then lets the next one start to wait.
  }];
}

#endif // FLAGTREE_NVIDIA_PASSES_TD
