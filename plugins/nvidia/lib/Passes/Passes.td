// Rewrites of TTIR, which Triton's own TritonGPU pipeline then compiles.
//
// The examples abridge the tests in tests/passes, and omit most types. A "fact"
// is an entry of the module attribute `flagtree.facts`, which becomes the
// kernel's metadata.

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
    Asks for 8 warps if the results of a loop's dots would take over half of the
    registers of 4. The choice depends only on the shapes of the tiles, so the
    size of a tensor can never change the order of a sum.

    Before:

        module {
          scf.for ... { %next = tt.dot %a, %b, %acc -> tensor<128x128xf32> }

    After:

        module attributes {flagtree.facts = {num_warps = 8}} {
          scf.for ... { %next = tt.dot %a, %b, %acc -> tensor<128x128xf32> }
  }];
}

def SplitRows : NvidiaPass<"split-rows"> {
  let summary = "Share each long row among the thread blocks of a cluster";
  let description = [{
    A row of 32,768 elements or more that is still needed after its reduction
    takes all registers of a multiprocessor, so nothing overlaps its loads and
    stores. If every tile of the kernel is such a row or a single element, each
    of eight blocks gets an eighth of the row. The blocks send each other their
    partial results through shared memory, and combine them in one fixed order.
    Only the first block writes single elements. The facts `blocks_per_program`
    and `num_warps` say how the kernel must be launched.

    Before:

        %columns = tt.make_range {start = 0, end = 65536}
        %sum = "tt.reduce"(%row) : tensor<65536xf32> -> f32

    After:

        %part = tt.make_range {start = 0, end = 8192}
        %columns = arith.addi %part, %start_of_part
        %own = "tt.reduce"(%row) : tensor<8192xf32> -> f32
        %all:8 = tt.elementwise_inline_asm "... st.async ..." %own
        %sum = arith.addf ...
  }];
}

def SpecializeAlignment : NvidiaPass<"specialize-alignment"> {
  let summary = "Tell Triton that 2, 4 or 8 divides the arguments where that matters";
  let description = [{
    Finds for each argument the least divisibility that gives every access its
    full vector width. The fact `divisors` lists the arguments where that is
    above 1, with the divisibility that the kernel now assumes. Here 4 would be
    best, and this launch's `%stride` is a multiple of only 2.

    Before:

        tt.func @rows(%base {tt.divisibility = 16}, %stride, %other)

    After:

        // divisors: {argument = 1, assumed = 2, greatest = 4}
        tt.func @rows(%base {tt.divisibility = 16},
                      %stride {tt.divisibility = 2}, %other)
  }];
  let options = [Threads,
                 ListOption<"divisors", "divisors", "int64_t",
                            "The divisibility of each argument; 0 to leave one alone">,
                 ChecksSigns];
}

def UseTensorMaps : NvidiaPass<"use-tensor-maps"> {
  let summary = "Load the operands of dots in loops with the tensor memory accelerator (TMA)";
  let description = [{
    The launcher appends a tensor map, which is a TMA descriptor, to the
    arguments. Its two inner dimensions are a window with the tile's shape and
    row stride. The two outer coordinates move that window anywhere in memory.
    The two inner ones shift the masked-off elements out of the window, where
    TMA reads zeros. So one map serves any base address and any rectangular
    mask. The launcher checks the conditions that the access analysis needs.

    Before:

        %a = tt.load %pointers : tensor<256x64x!tt.ptr<f16>>
        %next = tt.dot %a, %b, %acc

    After:

        // %map: !tt.tensordesc<tensor<1x1x256x64xf16>> is a new argument.
        %a = tt.descriptor_load %map[%high, %low, %row, %column]
        %next = tt.dot %a, %b, %acc

    An index that wraps with `%` becomes a mask if the wrapped elements never
    affect a store. A load that may follow a write of the same kernel stays as
    it is, because TMA is not ordered with that write.
  }];
  let options = [Option<"spelledAsTensor", "spelled-as-tensor", "bool", "true",
                        "How this release of Triton writes a descriptor's type">,
                 Option<"mapsStores", "maps-stores", "bool", "true",
                        "Whether a scheduled kernel may store through a tensor map">];
}

def MarkRows : NvidiaPass<"mark-rows"> {
  let summary = "Choose the misaligned rows that `realign-rows` will vectorise";
  let description = [{
    A row is a load or store of consecutive 16-bit elements, with a mask on its
    end or none. If one is misaligned, this marks every access of the kernel
    that lacks 16-byte vectors, provided that all are rows. The launcher checks
    that their offsets do not overflow, which it could no longer do once
    `stream-loads` has unrolled their loop.

    Before:

        %x = tt.load %p, %mask

    After:

        %x = tt.load %p, %mask {flagtree.row_is_aligned = false}
  }];
  let options = [
    Threads,
    Option<"checksLaunch", "checks-launch", "bool", "true",
           "Whether the launcher may be asked to check offsets">,
    Option<"weighs", "weighs", "bool", "true",
           "Whether to leave the kinds of kernel that would get slower">,
  ];
}

def RealignRows : NvidiaPass<"realign-rows"> {
  let summary = "Load and store the marked rows as aligned vectors of 16 bytes";
  let description = [{
    A thread holds eight consecutive elements wherever the row starts, so a sum
    has the same order in every row. It loads the two aligned vectors that hold
    them, and shifts them into place. For a store, it first gets the previous
    thread's elements through shared memory. The two ends of a row are stored
    element by element, so no other byte is written.

    Before:

        %x = tt.load %p {flagtree.row_is_aligned = false} : tensor<1024xf16>

    After:

        %low = tt.load %rounded_down : tensor<128x4xi32>
        %high = tt.load %rounded_up : tensor<128x4xi32>
        %words:4 = tt.elementwise_inline_asm "... shf.r.wrap.b32 ..."
        %x = tt.reshape %joined : tensor<1024xf16>
  }];
}

def MoveBases : NvidiaPass<"move-bases"> {
  let summary = "Add the start of a misaligned tile to its pointer once, not to each offset";
  let description = [{
    In a loop, `row + (start + arange(0, n))` becomes `(row + start) + arange(0,
    n)`. That needs `n` to divide `start`, so that the 32-bit sum cannot
    overflow. Each element's access then needs only a constant offset, and no
    address of its own. ptxas spends more registers on the result, so a loop
    with a reduction is left alone: it needs many resident thread blocks.

    Before:

        %start = tt.splat %i
        %offsets = arith.addi %start, %range
        %p = tt.addptr %rows, %offsets

    After:

        %base = tt.addptr %row, %i
        %bases = tt.splat %base
        %p = tt.addptr %bases, %range
  }];
  let options = [Threads];
}

def ExplainWidths : NvidiaPass<"explain-widths"> {
  let summary = "Say in remarks how Triton will vectorise each access, or why it cannot";
  let description = [{
    Changes no IR. Here nothing is known of the alignment of `%p`.

    Before:

        tt.store %p, %x : tensor<512x!tt.ptr<f16>>

    After:

        // remark: rows are not known to start at aligned addresses
        tt.store %p, %x : tensor<512x!tt.ptr<f16>>
  }];
  let options = [Threads];
}

def SinkReductions : NvidiaPass<"sink-reductions"> {
  let summary = "Reduce once after a loop, and not in each iteration";
  let description = [{
    The loop accumulates a tile elementwise, so the warps of a program no longer
    synchronise in every iteration. The order of a sum still depends on the
    loop's bounds and the tile's layout.

    Before:

        %total = scf.for ... iter_args(%sofar = %first) -> f32 {
          %part = tt.reduce %x
          %next = arith.addf %sofar, %part
          scf.yield %next
        }

    After:

        %sums = scf.for ... iter_args(%sofar = %zeros) -> tensor<128xf32> {
          %next = arith.addf %sofar, %x
          scf.yield %next
        }
        %sum = tt.reduce %sums
        %total = arith.addf %first, %sum
  }];
  let options = [Threads];
}

def StreamLoads : NvidiaPass<"stream-loads"> {
  let summary = "Keep more loads in flight in loops without a dot";
  let description = [{
    A long loop gets a faster copy, which runs for as long as no load would move
    above a store to the same addresses. The original loop runs the remaining
    iterations. What the copy does depends on the registers that it needs:

    - It runs several iterations at a time, and issues all their loads first.
      The fact `stream_registers` then gives the limit for ptxas.
    - If the loop stores, and either reduces or lacks the registers for that,
      Triton's pipeliner copies its tiles to shared memory.

    One thread also prefetches later contiguous tiles into the L2 cache, in an
    unrolled copy or in a loop without stores.

    Before:

        scf.for %i = %zero to %n step %step {
          %x = tt.load %p
          tt.store %q, %x
        }

    After:

        %end = scf.while ... // Where two no longer remain, or overlap.
        %rest = scf.while (%i = %zero) {
          scf.condition(%i_is_not_end) %i
        } do {
          tt.elementwise_inline_asm "cp.async.bulk.prefetch.L2 ..."
          %x0 = tt.load %p0
          %x1 = tt.load %p1
          tt.store %q0, %x0
          tt.store %q1, %x1
        }
        scf.for %i = %rest to %n step %step { ... }
  }];
  let options = [Threads,
                 ListOption<"sizes", "sizes", "int64_t",
                            "A typical value of each argument; -1 if unknown">,
                 Option<"leastTrips", "least-trips", "int64_t", "7",
                        "The trip count from which a loop is long">,
                 Option<"mostIterations", "most-iterations", "int64_t", "4",
                        "The greatest unroll factor">,
                 Option<"prefetchBytes", "prefetch-bytes", "int64_t", "32768",
                        "How far ahead to prefetch">];
}

def VersionFullTiles : NvidiaPass<"version-full-tiles"> {
  let summary = "Add a version without masks, for tiles that are not at an edge";
  let description = [{
    Triton cannot vectorise an access beyond the constancy of its mask, so one
    size without known divisibility makes every access scalar. Where the
    addresses alone would allow wider accesses, this pass copies the rest of the
    block without those masks. The copy runs if a check at run time finds the
    masks all true.

    Before:

        %x = tt.load %p, %mask
        tt.store %p, %x, %mask

    After:

        scf.if %is_full {
          %x = tt.load %p
          tt.store %p, %x
        } else {
          %y = tt.load %p, %mask
          tt.store %p, %y, %mask
        }

    A loop with loop-carried tiles is split instead: an unmasked `scf.while`
    runs up to the first iteration with a partly false mask, and the original
    loop continues from there. Loops that Triton pipelines stay as they are.
  }];
  let options = [Threads,
                 Option<"splitsLoops", "splits-loops", "bool", "true",
                        "Whether a loop may be split into an unmasked part and the rest">];
}

def SkipFullSelects : NvidiaPass<"skip-full-selects"> {
  let summary = "Mask the result of a dot only in tiles where the mask is partly false";
  let description = [{
    In a loop, a scalar check skips a `tl.where` on the result of a dot, such as
    attention's mask, together with the computation of its condition.

    Before:

        %scores = tt.dot %q, %k, %acc
        %masked = arith.select %mask, %scores, %other

    After:

        %scores = tt.dot %q, %k, %acc
        %masked = scf.if %is_full {
          scf.yield %scores
        } else {
          %selected = arith.select %mask, %scores, %other
          scf.yield %selected
        }
  }];
}

def RuleOutEmptyLoops : NvidiaPass<"rule-out-empty-loops"> {
  let summary = "Assume that a loop that accumulates a dot runs at least once";
  let description = [{
    Triton waits for the last asynchronous dot after the loop. If that wait can
    be reached without entering the loop, ptxas makes each dot wait for the one
    before it. The launcher checks that the loop is not empty, and the new bound
    lets the compilers see that.

    Before:

        scf.for %i = %c0 to %n ... { tt.descriptor_load ...; tt.dot ... }

    After:

        %end = arith.maxsi %n, %c1
        scf.for %i = %c0 to %end ... { tt.descriptor_load ...; tt.dot ... }
  }];
}

def DivideByMultiplying : NvidiaPass<"divide-by-multiplying"> {
  let summary = "Divide tiles by a number that is fixed for a launch, by multiplying";
  let description = [{
    The launcher checks that the divisor is positive, and passes a multiplier
    and a shift as two more arguments. Divisions and remainders by the same
    number share them. The example omits splats and casts.

    Before:

        %quotient = arith.divsi %x, %n : tensor<64xi32>

    After:

        %wide = arith.muli %x, %multiplier : tensor<64xi64>
        %high = arith.shrsi %wide, %c32
        %sum = arith.addi %high, %x : tensor<64xi32>
        %floor = arith.shrsi %sum, %shift
        %sign = arith.shrsi %x, %c31
        %quotient = arith.subi %floor, %sign
  }];
}

def WithholdFalseFacts : NvidiaPass<"withhold-false-facts"> {
  let summary = "Override Triton's AxisInfo analysis where it is wrong";
  let description = [{
    Triton vectorises accesses by the contiguity and divisibility that AxisInfo
    finds, and computes only one element of a run that it takes for constant.
    Hints override the analysis, so this pass sets them to 1 where it would be
    wrong.

    Before:

        %down = arith.subi %n, %range
        %bytes = arith.trunci %range : tensor<256xi32> to tensor<256xi8>

    After:

        %down = arith.subi %n, %range {tt.divisibility = dense<1>}
        %bytes = arith.trunci %range {tt.contiguity = dense<1>, ...}
  }];
  let options = [ChecksSigns,
                 Option<"overratesDivisors", "overrates-divisors", "bool", "true",
                        "Whether this release of Triton keeps the divisibility of a contiguous "
                        "run's first element when an operation breaks up the run">];
}

def HalveReductions : NvidiaPass<"halve-reductions"> {
  let summary = "Reduce along axes of size two only";
  let description = [{
    Before 3.8, Triton reduces the wrong threads in some layouts. Along an axis
    of size two, at most one bit of a thread's lane id varies, which those
    releases get right in any layout.

    Before:

        %sums = tt.reduce %x, axis 0 : tensor<8x4xf32> -> tensor<4xf32>

    After:

        %0 = tt.reshape %x : tensor<8x4xf32> -> tensor<4x2x4xf32>
        %1 = tt.reduce %0, axis 1
        %2 = tt.reshape %1 : tensor<4x4xf32> -> tensor<2x2x4xf32>
        %3 = tt.reduce %2, axis 1
        %sums = tt.reduce %3, axis 0 : tensor<2x4xf32> -> tensor<4xf32>
  }];
}

def KeepReductions : NvidiaPass<"keep-reductions"> {
  let summary = "Keep a reduction in its loop where Triton would move it wrongly";
  let description = [{
    Triton moves the cross-thread part of `total += sum(load(p), 1)` out of the
    loop. It does the same for `total -= ...`, as if that were an addition, and
    it updates only one user of `total`. A multiplication by an opaque 1 hides
    the pattern from it.

    Before:

        %sum = tt.reduce %loaded, axis 1
        %next = arith.subf %total, %sum

    After:

        %sum = tt.reduce %loaded, axis 1
        %one = tt.elementwise_inline_asm "mov.b32 $0, 1;"
        %hidden = arith.mulf %sum, %ones  // %one, as a tile of floats
        %next = arith.subf %total, %hidden
  }];
  let options = [Threads,
                 Option<"mixesRows", "mixes-rows", "bool", "true",
                        "Whether this release of Triton assumes that the reduction's axis is "
                        "the fastest in a thread's registers, whatever the layout">];
}

def GuardFlattening : NvidiaPass<"guard-flattening"> {
  let summary = "Keep a loop with `flatten=True` from running an empty inner loop";
  let description = [{
    When Triton flattens a loop nest, it runs one iteration of an inner loop
    whose upper bound is below its lower bound. It also trusts a `tl.assume`
    anywhere in the kernel. So this pass clamps the upper bound.

    Before:

        scf.for %i = ... {
          scf.for %j = %start to %end step %step { ... }
        } {tt.flatten}

    After:

        scf.for %i = ... {
          %clamped = arith.maxsi %end, %start
          scf.for %j = %start to %clamped step %step { ... }
        } {tt.flatten}

    Triton would also load an inner bound from a fixed address only once, before
    any store, and it fails on a nest with an `scf.while`. Such nests lose
    `tt.flatten`.
  }];
}

def SelectInCombiners : NvidiaPass<"select-in-combiners"> {
  let summary = "Turn the branches of a reduction's or a scan's combiner into selects";
  let description = [{
    Triton fails to compile a combiner with an `scf.if`, since it lowers that to
    several blocks. Where both branches may run whatever the condition, this
    pass runs both.

    Before:

        %sum = scf.if %nonzero -> f32 {
          %added = arith.addf %a, %b
          scf.yield %added
        } else {
          scf.yield %b
        }

    After:

        %added = arith.addf %a, %b
        %sum = arith.select %nonzero, %added, %b
  }];
}

def HideUnknown : NvidiaPass<"hide-unknown"> {
  let summary = "Replace operations that our `tt` dialect lacks by placeholders (on the generic form)";
  let description = [{
    The repairs can then parse the rest of the kernel. They must not move or
    merge the placeholders. Operations with regions stay as they are.

    Before:

        %time = "other.clock"(%id) : (i32) -> i64

    After:

        %time, %alive = builtin.unrealized_conversion_cast %id
            : i32 to i64, i1 {flagtree.hidden = "..."}
        "tt.assert"(%alive)
  }];
}

def RestoreUnknown : NvidiaPass<"restore-unknown"> {
  let summary = "Undo `hide-unknown` (on the generic form)";
  let description = [{
    Rebuilds each operation from the text in its placeholder's
    `flagtree.hidden`.

    Before:

        %time, %alive = builtin.unrealized_conversion_cast %id
            : i32 to i64, i1 {flagtree.hidden = "..."}
        "tt.assert"(%alive)

    After:

        %time = "other.clock"(%id) : (i32) -> i64
  }];
}

def PrepareSchedule : NvidiaPass<"prepare-schedule"> {
  let summary = "Bring a kernel with dots in loops into the form that `specialize-warps` takes";
  let description = [{
    Early returns become `scf.if`, and a loop-carried tile of pointers becomes a
    loop-carried scalar. Each load in a loop gets `flagtree.vector`: its
    contiguous dimension, and how many elements can be copied at once. The fact
    `schedulable` tells the later passes of the schedule to run. It is left out
    if a loop loads a large tile without consecutive elements.

    Before:

          cf.cond_br %beyond, ^leave, ^work
        ^leave:
          tt.return
        ^work:
          scf.for ... { %a = tt.load %p; tt.dot %a, ... }

    After:

        scf.if %beyond {
        } else {
          scf.for ... {
            %a = tt.load %p {flagtree.vector = array<i64: 1, 1>}
            tt.dot %a, ...
          }
        }
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
                           "::mlir::ub::UBDialect"];
}

def OrderPrograms : NvidiaPass<"order-programs"> {
  let summary = "Start with the programs whose loops are longest";
  let description = [{
    In causal attention, a loop's length changes with a program id, and a launch
    should not end with a few long programs. If the length grows, the id is
    reversed. The last heads, up to 512 programs, also take turns, so that the
    last head does not start its long programs late. If the length is loaded,
    those programs start from both ends of the axis. This is safe because
    `specialize-warps` declines any kernel whose programs wait for each other.

    Before:

        %id = tt.get_program_id x
        scf.for %i = %start to %id ... { tt.dot ... }

    After:

        %ids:3 = scf.if %is_in_last_heads { ... } else { scf.yield %x, %y, %z }
        %reversed = arith.subi %last, %ids#0
        scf.for %i = %start to %reversed ... { tt.dot ... }
  }];
}

def LoopOverPrograms : NvidiaPass<"loop-over-programs"> {
  let summary = "Make a kernel persistent: each thread block runs several programs in turn";
  let description = [{
    The producer of `specialize-warps` can then load the next program's tiles
    while the consumers store the previous one's result. Programs are assigned
    round-robin, so this is only for kernels whose loops have the same trip
    count in all programs. The launcher passes the original grid as `%x`, `%y`
    and `%z`.

    Before:

        %id = tt.get_program_id x
        ...

    After:

        %block = tt.get_program_id x
        %plane = arith.muli %x, %y
        %all = arith.muli %plane, %z
        %blocks = tt.get_num_programs x
        scf.for %program = %block to %all step %blocks {
          ...  // with %program modulo %x for %id
        } {flagtree.programs}
  }];
}

def SpecializeWarps : NvidiaPass<"specialize-warps"> {
  let summary = "Move the loads of loops around dots into producer warps (on TritonGPU IR)";
  let description = [{
    The kernel's own warps become consumers. A producer fills a ring buffer in
    shared memory, whose slots each have an mbarrier for "full" and one for
    "empty". Below, `mbarrier` stands for inline PTX.

    Before:

        scf.for %k ... {
          %tile = tt.load %p
          %a = ttg.local_alloc %tile
          %next = ttng.warp_group_dot %a, %b, %acc
        }

    After:

        %ring = ttg.local_alloc : !ttg.memdesc<6x128x64xf16>
        ttg.warp_specialize default {
          scf.for %k ... {
            mbarrier.try_wait full[k]
            %next = ttng.warp_group_dot %ring[k], %b, %acc {isAsync = true}
            ttng.warp_group_dot_wait {pendings = 1}
            mbarrier.arrive empty[k - 1]
          }
          ttng.warp_group_dot_wait {pendings = 0}
        } partition0 {
          scf.for %k ... {
            mbarrier.try_wait empty[k]
            ttg.async_copy_global_to_local %p, %ring[k]
            cp.async.mbarrier.arrive full[k]
          }
        }

    The producer recomputes everything that the addresses depend on, including
    loads of indices and lengths. Where it may read what the kernel has stored,
    it first waits for the consumers.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect"];
  let options = [Option<"mostBlocks", "most-blocks", "int64_t", "4",
                        "The most thread blocks on a multiprocessor">,
                 Option<"givenStages", "given-stages", "int64_t", "0",
                        "A `num_stages` to keep to, or 0">,
                 Option<"reservedBytes", "reserved-bytes", "int64_t", "0",
                        "Shared memory to leave unused">,
                 Option<"carriesDots", "carries-dots", "bool", "true",
                        "Whether a dot may still be running in the next iteration">,
                 Option<"keepsAddresses", "keeps-addresses", "bool", "true",
                        "Whether the producer may keep its addresses in registers">,
                 Option<"isNewSpelling", "new-spelling", "bool", "false",
                        "Whether this release of Triton has `ttg.barrier`, and gives the "
                        "captures to the partitions and not to `ttg.warp_specialize`">];
}

def OverlapLaunches : NvidiaPass<"overlap-launches"> {
  let summary = "Prepare a kernel for programmatic dependent launch";
  let description = [{
    The kernel first waits for the previous kernel to finish, so only its launch
    overlaps that one. A kernel that is sure to be short, as one without loops
    is, then lets the next kernel start and wait in turn.

    Before:

        tt.store %p, %n

    After:

        tt.elementwise_inline_asm
            "... griddepcontrol.wait; ... griddepcontrol.launch_dependents;"
        tt.store %p, %n
  }];
}

#endif // FLAGTREE_NVIDIA_PASSES_TD
