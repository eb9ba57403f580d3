// From tile IR to the LLVM dialect, in the order in which they run.

#ifndef FLAGTREE_CPU_PASSES_TD
#define FLAGTREE_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def FoldRanges : Pass<"flagtree-cpu-fold-ranges"> {
  let summary = "Fold a comparison of `tl.arange` that is the same for all its elements";
  let description = [{
    Kernels write `tl.arange(0, PADDED) < SIZE`, also where the two are equal. A gather
    would test that mask for each vector.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ShortenPeriods : Pass<"flagtree-cpu-shorten-periods"> {
  let summary = "Load and compute one period of a tile that repeats";
  let description = [{
    torch.compile finds a channel as `i % 32`, where `i` is
    `program_id * 512 + arange(0, 512)`.

    ```mlir
    %variance = tt.load %at_channel : tensor<512x!tt.ptr<f32>>
    %deviation = math.sqrt %variance : tensor<512xf32>
    ```
    becomes
    ```mlir
    %variance = tt.load %at_first_32_channels : tensor<32x!tt.ptr<f32>>
    %period = math.sqrt %variance : tensor<32xf32>
    %rows = tt.broadcast %period_as_a_row : tensor<1x32xf32> -> tensor<16x32xf32>
    %deviation = tt.reshape %rows : tensor<16x32xf32> -> tensor<512xf32>
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def TruncateExactFloats : Pass<"flagtree-cpu-truncate-exact-floats"> {
  let summary = "Convert integers that bf16 holds exactly without rounding them";
  let description = [{
    Quantised weights are such integers.

    ```mlir
    %y = arith.sitofp %x : i8 to bf16
    ```
    becomes
    ```mlir
    %wide = arith.sitofp %x : i8 to f32
    %y = arith.bitcast %high_half_of_wide : i16 to bf16
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ExpandPtx : Pass<"flagtree-cpu-expand-ptx", "::mlir::ModuleOp"> {
  let summary = "For an emulated GPU, turn simple inline PTX into arithmetic";
  let description = [{
    ```mlir
    %y = tt.elementwise_inline_asm "tanh.approx.f32 $0, $1;" %x
    ```
    becomes
    ```mlir
    %y = math.tanh %x
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect"];
}

// The next three run only under `flagtree sanitize`, two of them on TTIR.

class MarkingPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::flagtree::tile::TileDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect"];
}

def MarkUndefined : MarkingPass<"flagtree-cpu-mark-undefined"> {
  let summary = "Follow the masked-off lanes of loads without `other`";
  let description = [{
    ```mlir
    %x = tt.load %in, %mask
    tt.store %out, %x
    ```
    gains
    ```mlir
    %marks = arith.select %mask, %zeros, %number_of_the_load
    tile.observe %event, %number_of_the_store, %marks, %lanes
    ```
    The sites are recorded as the fact `marked_sites`.
  }];
}

def MarkNonFinite : MarkingPass<"flagtree-cpu-mark-non-finite"> {
  let summary = "Follow each NaN and infinity from the operation that made it";
  let description = [{
    ```mlir
    %y = math.log %x
    tt.store %out, %y
    ```
    gains
    ```mlir
    %marks = arith.select %y_is_worse_than_x, %number_of_the_log, %zeros
    tile.observe %event, %number_of_the_store, %marks, %lanes
    ```
  }];
}

def ObserveAccesses
    : Pass<"flagtree-cpu-observe-accesses", "::mlir::func::FuncOp"> {
  let summary = "Show each access to the sanitizer, which may hold a write back";
  let description = [{
    ```mlir
    tile.scatter %addresses, %mask, %x
    ```
    becomes
    ```mlir
    %allowed = tile.observe %event, %site, %addresses, %mask, %x
    tile.scatter %addresses, %allowed, %x
    ```
    The sites are recorded as the fact `accesses`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def SplitExtremes : Pass<"flagtree-cpu-split-extremes", "::mlir::func::FuncOp"> {
  let summary = "Find a long argmax as a maximum, and then as its least index";
  let description = [{
    Each of the two reductions is one commutative operation, and so needs no
    shuffle until its end.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def ChooseDots : Pass<"flagtree-cpu-choose-dots", "::mlir::func::FuncOp"> {
  let summary = "Give each dot one of the runtime's routines, or one wide type";
  let description = [{
    ```mlir
    linalg.matmul ins(%a, %b : tensor<64x32xbf16>, tensor<32x64xbf16>)
    ```
    becomes, with `routines=avx512_bf16`,
    ```mlir
    linalg.matmul {flagtree.routine = "avx512_bf16"} ins(%a, %b : ...)
    ```
    Where no routine takes them, narrow factors are converted to the type of
    the sum. A dot that still has no routine becomes loops in the kernel.
  }];
  let options = [ListOption<"routines", "routines", "std::string",
                            "Those that the processor can run, the best first">];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def PlanTiles : Pass<"flagtree-cpu-plan-tiles", "::mlir::func::FuncOp"> {
  let summary = "Decide which tiles are fused into the loops that read them";
  let description = [{
    ```mlir
    %y = arith.mulf %x, %x
    ```
    becomes
    ```mlir
    %y = arith.mulf %x, %x {tile.recomputed}
    ```
  }];
}

def EmitLoops : Pass<"flagtree-cpu-emit-loops", "::mlir::ModuleOp"> {
  let summary = "Fuse tile operations into vectorised loops";
  let description = [{
    ```mlir
    tile.store %y, %out
    ```
    becomes
    ```mlir
    scf.for %i { llvm.store %y_at_i : vector<16xf32> }
    ```
    The kernel becomes `flagtree_kernel(arguments, scratch, grid...)`, and each
    stored tile an `llvm.alloca`.
  }];
  let options = [
    Option<"vectorBytes", "vector-bytes", "unsigned", "32",
           "The size of a vector register">,
    Option<"registers", "registers", "unsigned", "16",
           "The number of vector registers">
  ];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::cf::ControlFlowDialect",
                           "::mlir::vector::VectorDialect"];
}

def PlanMemory : Pass<"flagtree-cpu-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Move buffers off the stack, sharing space where lives allow";
  let description = [{
    ```mlir
    %tile = llvm.alloca %c4096 x i8
    ```
    becomes
    ```mlir
    %tile = llvm.getelementptr %scratch[8192]
    ```
    The total is recorded as the fact `shared`.
  }];
}

def ExpandMath : Pass<"flagtree-cpu-expand-math", "::mlir::ModuleOp"> {
  let summary = "Expand maths to vector code, or to a library call per lane";
  let description = [{
    ```mlir
    %y = math.cosh %x : vector<2xf32>
    ```
    becomes
    ```mlir
    %y0 = llvm.call @flagtree_coshf(%x0)
    %y1 = llvm.call @flagtree_coshf(%x1)
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::vector::VectorDialect"];
}

def SplitFunctions : Pass<"flagtree-cpu-split-functions", "::mlir::ModuleOp"> {
  let summary = "Move the parts of a long kernel into functions of their own";
  let description = [{
    Several of LLVM's passes take quadratic time in the size of a function.

    ```mlir
    %a = scf.for ...
    %b = scf.for ... %a
    ```
    becomes, with an assertion's message as the first result,
    ```mlir
    %failure, %a = func.call @part()
    %failure_0, %b = func.call @part_0(%a)
    ```
  }];
  let options = [Option<"branches", "branches", "int64_t", "128",
                        "The loops and branches that one part may have">];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def ShareLoops : Pass<"flagtree-cpu-share-loops", "::mlir::ModuleOp"> {
  let summary = "Let threads without a program take parts of long loops";
  let description = [{
    ```mlir
    scf.for %i = ... { ... } {flagtree.shared = 512}
    ```
    becomes a function for any range of its iterations, and
    ```mlir
    llvm.call @flagtree_share_loop(%function, %context, %iterations, %c512)
    ```
  }];
}

def ConvertToLLVM : Pass<"flagtree-cpu-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower to the LLVM dialect; a failed assertion returns its text";
  let description = [{
    ```mlir
    cf.assert %holds, "message"
    ```
    becomes
    ```mlir
    llvm.cond_br %holds, ^next, ^return_message
    ```
  }];
  let options = [Option<"processor", "processor", "std::string", "",
                        "What the result is to be optimised for">];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect",
                           "::mlir::cf::ControlFlowDialect"];
}

def AddLineTables : Pass<"flagtree-cpu-add-line-tables", "::mlir::ModuleOp"> {
  let summary = "Give debuggers the kernel's name, and each instruction's line";
  let description = [{
    An operation in one of Triton's own functions counts as the line that
    called it. MLIR's own pass would show it as inlined, at several times the
    cost.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // FLAGTREE_CPU_PASSES_TD
