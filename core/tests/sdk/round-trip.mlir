// RUN: flagtree-opt %s | flagtree-opt | FileCheck %s

// Each release's spelling is written back as it was read.

// CHECK-LABEL: @up_to_3_6
// CHECK-SAME: !tt.ptr<f32, 0>
// CHECK: tt.load %{{.*}} cacheModifier = cg evictionPolicy = evict_last {isVolatile = true} : !tt.ptr<f32, 0>
// CHECK-NEXT: gpu.barrier{{$}}
// CHECK-NEXT: tt.descriptor_load %{{.*}} : !tt.tensordesc<tensor<16xui8>> -> tensor<16xi8>
tt.func @up_to_3_6(%p: !tt.ptr<f32, 0>, %d: !tt.tensordesc<tensor<16xui8>>, %i: i32) {
  %0 = tt.load %p cacheModifier = cg evictionPolicy = evict_last {isVolatile = true} : !tt.ptr<f32, 0>
  gpu.barrier
  %1 = tt.descriptor_load %d[%i] : !tt.tensordesc<tensor<16xui8>> -> tensor<16xi8>
  tt.return
}

// CHECK-LABEL: @from_3_9
// CHECK-SAME: !tt.ptr<f32, "constant">
// CHECK: {cachePolicy = #tt.cache_policy<cache_modifier = cg, eviction_policy = evict_last>}
// CHECK-NEXT: ttg.barrier all
// CHECK-NEXT: tt.descriptor_load %{{.*}} : !tt.tensordesc<16x8xf16> -> tensor<16x8xf16>
tt.func @from_3_9(%p: !tt.ptr<f32, "constant">, %d: !tt.tensordesc<16x8xf16>, %i: i32) {
  %0 = tt.load %p {cachePolicy = #tt.cache_policy<cache_modifier = cg, eviction_policy = evict_last>} : !tt.ptr<f32, "constant">
  ttg.barrier all
  %1 = tt.descriptor_load %d[%i, %i] : !tt.tensordesc<16x8xf16> -> tensor<16x8xf16>
  tt.return
}
