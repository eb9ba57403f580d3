// RUN: flagtree-opt %s --flagtree-cpu-add-line-tables --mlir-print-debuginfo | FileCheck %s

// CHECK-DAG: #llvm.di_subprogram<{{.*}}name = "softmax"{{.*}}line = 3
// CHECK-DAG: #llvm.di_file<"helper.py" in "">
// CHECK-DAG: #llvm.di_lexical_block_file<
// CHECK-DAG: loc("kernel.py":5:0)
// CHECK-NOT: standard.py
module attributes {flagtree.kernel = "softmax"} {
  llvm.func @flagtree_kernel() -> i32 {
    %one = llvm.mlir.constant(1 : i32) : i32 loc(callsite("/triton/language/standard.py":9:1 at "kernel.py":5:8))
    llvm.return %one : i32 loc("helper.py":7:2)
  } loc("kernel.py":3:0)
}
