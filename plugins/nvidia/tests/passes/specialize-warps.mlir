// RUN: flagtree-ttgir-opt %s -flagtree-nvidia-specialize-warps | FileCheck %s
// RUN: flagtree-ttgir-opt %s -flagtree-nvidia-specialize-warps=carries-dots=false | FileCheck %s --check-prefix=WAITS
// RUN: flagtree-ttgir-opt %s -flagtree-nvidia-specialize-warps=reserved-bytes=220000 -remarks-filter=flagtree 2>&1 | FileCheck %s --check-prefix=FULL

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 128, 16]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#smem = #ttg.shared_memory
!pointers = tensor<128x64x!tt.ptr<f16>, #blocked>
!left = !ttg.memdesc<128x64xf16, #shared, #smem>
!right = !ttg.memdesc<64x128xf16, #shared, #smem>
!sum = tensor<128x128xf32, #mma>

// CHECK: "ttg.local_alloc"() : () -> !ttg.memdesc<6x128x64xf16
// CHECK: mbarrier.init
// CHECK: "ttg.warp_specialize"

// The consumers free a buffer when the dot of the iteration before has ended.
// CHECK: "tt.store"
// CHECK: barrier.sync 6, 384
// CHECK: scf.for
// CHECK: mbarrier.try_wait
// CHECK: "ttng.warp_group_dot"{{.*}}isAsync = true
// CHECK-NEXT: "ttng.warp_group_dot_wait"{{.*}}pendings = 1
// CHECK: mbarrier.arrive
// CHECK: scf.yield
// CHECK: "ttng.warp_group_dot_wait"{{.*}}pendings = 0
// CHECK: mbarrier.arrive
// CHECK: "ttg.warp_yield"

// The producer waits for the store, and has its own layout.
// CHECK: "ttg.warp_specialize.partitions"
// CHECK: barrier.sync 6, 384
// CHECK: scf.for
// CHECK: mbarrier.try_wait
// CHECK: "ttg.async_copy_global_to_local"{{.*}} : (tensor<128x64x!tt.ptr<f16>, #blocked1>
// CHECK-NEXT: cp.async.mbarrier.arrive
// CHECK: partitionNumWarps = array<i32: 4>

// WAITS-NOT: pendings = 1
// WAITS: pendings = 0
// FULL: two stages of the loop's tiles do not fit in shared memory
module attributes {"ttg.num-warps" = 8 : i32} {
  "tt.func"() ({
  ^bb0(%base: !tt.ptr<f16>, %x: f16, %from: i32, %n: i32, %b: !right, %zero: !sum):
    "tt.store"(%base, %x) : (!tt.ptr<f16>, f16) -> ()
    %p = "tt.splat"(%base) : (!tt.ptr<f16>) -> !pointers
    scf.for %outer = %from to %n step %n : i32 {
      %sum = scf.for %i = %from to %n step %n iter_args(%sofar = %zero) -> !sum : i32 {
        %tile = "tt.load"(%p) {flagtree.vector = array<i64: 1, 8>} : (!pointers) -> tensor<128x64xf16, #blocked>
        %a = "ttg.local_alloc"(%tile) : (tensor<128x64xf16, #blocked>) -> !left
        %next = "ttng.warp_group_dot"(%a, %b, %sofar) : (!left, !right, !sum) -> !sum
        scf.yield %next : !sum
      }
    }
    "tt.return"() : () -> ()
  }) : () -> ()
}
