// From tile IR to the LLVM dialect, in the order in which they run.

#ifndef FLAGTREE_CPU_PASSES_TD
#define FLAGTREE_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def EmulateNarrowFloats : Pass<"flagtree-cpu-emulate-narrow-floats"> {
  let summary = "Hold 8- and 16-bit floats as integers, and compute in f32";
  let description = [{
    Each operation rounds its result, as Triton's types say. A dot rounds once,
    at its end.
  }];
  let options = [Option<"nativeHalf", "native-half", "bool", "false",
                        "The processor converts between f16 and f32">];
}

def EmitLoops : Pass<"flagtree-cpu-emit-loops", "::mlir::ModuleOp"> {
  let summary = "Fuse tile operations into vectorised loops";
  let description = [{
    Replaces the kernel by `flagtree_kernel(arguments, scratch, grid...)`.
    Tiles that must exist in memory are left as `llvm.alloca`.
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

def PlanScratch : Pass<"flagtree-cpu-plan-scratch", "::mlir::ModuleOp"> {
  let summary = "Move buffers off the stack, sharing space where lives allow";
  let description = [{
    Records the total as the fact `shared`.
  }];
}

def ExpandMath : Pass<"flagtree-cpu-expand-math", "::mlir::ModuleOp"> {
  let summary = "Expand maths to vector code, or to a library call per lane";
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

def ConvertToLLVM : Pass<"flagtree-cpu-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower to the LLVM dialect; a failed assertion returns its text";
  let options = [Option<"processor", "processor", "std::string", "",
                        "What the result is to be optimised for">];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect",
                           "::mlir::cf::ControlFlowDialect"];
}

#endif // FLAGTREE_CPU_PASSES_TD
