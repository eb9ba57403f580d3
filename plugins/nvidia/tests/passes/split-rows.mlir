// RUN: flagtree-opt %s -split-input-file -flagtree-nvidia-split-rows | FileCheck %s

// CHECK: blocks_per_program = 8 {{.*}}num_warps = 4
// CHECK-LABEL: @split
// CHECK: %[[RANK:.*]] = arith.remsi
// CHECK: mbarrier.init
// CHECK: tt.make_range {end = 4096
// CHECK: tt.contiguity = dense<4096>
// CHECK: tt.load {{.*}} tensor<4096x
// CHECK: "barrier.cluster.wait.aligned;
// CHECK-NOT: barrier.cluster
// CHECK: tt.reduce.return
// CHECK: :8 = tt.elementwise_inline_asm {{.*}}st.async
// CHECK-COUNT-7: arith.addf
// CHECK: arith.divsi
// CHECK: %[[FIRST:.*]] = arith.cmpi eq, %[[RANK]]
// CHECK: scf.if %[[FIRST]]
// CHECK-NEXT: tt.store
tt.func public @split(%base: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
  %columns = tt.make_range {start = 0 : i32, end = 32768 : i32} : tensor<32768xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<32768x!tt.ptr<f32>>
  %p = tt.addptr %bases, %columns {tt.contiguity = dense<32768> : tensor<1xi32>} : tensor<32768x!tt.ptr<f32>>, tensor<32768xi32>
  %row = tt.load %p : tensor<32768x!tt.ptr<f32>>
  %sum = "tt.reduce"(%row) <{axis = 0 : i32}> ({
  ^bb0(%x: f32, %y: f32):
    %both = arith.addf %x, %y : f32
    tt.reduce.return %both : f32
  }) : (tensor<32768xf32>) -> f32
  %spread = tt.splat %sum : f32 -> tensor<32768xf32>
  tt.store %p, %spread : tensor<32768x!tt.ptr<f32>>
  %id = tt.get_program_id x : i32
  %own = tt.addptr %out, %id : !tt.ptr<f32>, i32
  tt.store %own, %sum : !tt.ptr<f32>
  tt.return
}

// -----

// CHECK-LABEL: @pending_load
// CHECK: "barrier.cluster.arrive; barrier.cluster.wait;
// CHECK-NEXT: "tt.reduce"
tt.func public @pending_load(%base: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
  %columns = tt.make_range {start = 0 : i32, end = 65536 : i32} : tensor<65536xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<65536x!tt.ptr<f32>>
  %p = tt.addptr %bases, %columns {tt.contiguity = dense<65536> : tensor<1xi32>} : tensor<65536x!tt.ptr<f32>>, tensor<65536xi32>
  %row = tt.load %p : tensor<65536x!tt.ptr<f32>>
  %pending = tt.load %p : tensor<65536x!tt.ptr<f32>>
  %sum = "tt.reduce"(%row) <{axis = 0 : i32}> ({
  ^bb0(%x: f32, %y: f32):
    %both = arith.addf %x, %y : f32
    tt.reduce.return %both : f32
  }) : (tensor<65536xf32>) -> f32
  tt.store %p, %pending : tensor<65536x!tt.ptr<f32>>
  %spread = tt.splat %sum : f32 -> tensor<65536xf32>
  tt.store %p, %spread : tensor<65536x!tt.ptr<f32>>
  %id = tt.get_program_id x : i32
  %own = tt.addptr %out, %id : !tt.ptr<f32>, i32
  tt.store %own, %sum : !tt.ptr<f32>
  tt.return
}

// -----

// CHECK-LABEL: @too_short_for_barriers
// CHECK-NOT: inline_asm
tt.func public @too_short_for_barriers(%base: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
  %columns = tt.make_range {start = 0 : i32, end = 32768 : i32} : tensor<32768xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<32768x!tt.ptr<f32>>
  %p = tt.addptr %bases, %columns {tt.contiguity = dense<32768> : tensor<1xi32>} : tensor<32768x!tt.ptr<f32>>, tensor<32768xi32>
  %row = tt.load %p : tensor<32768x!tt.ptr<f32>>
  %pending = tt.load %p : tensor<32768x!tt.ptr<f32>>
  %sum = "tt.reduce"(%row) <{axis = 0 : i32}> ({
  ^bb0(%x: f32, %y: f32):
    %both = arith.addf %x, %y : f32
    tt.reduce.return %both : f32
  }) : (tensor<32768xf32>) -> f32
  tt.store %p, %pending : tensor<32768x!tt.ptr<f32>>
  %spread = tt.splat %sum : f32 -> tensor<32768xf32>
  tt.store %p, %spread : tensor<32768x!tt.ptr<f32>>
  %id = tt.get_program_id x : i32
  %own = tt.addptr %out, %id : !tt.ptr<f32>, i32
  tt.store %own, %sum : !tt.ptr<f32>
  tt.return
}

// -----

// CHECK-LABEL: @volatile
// CHECK-NOT: inline_asm
tt.func public @volatile(%base: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
  %columns = tt.make_range {start = 0 : i32, end = 65536 : i32} : tensor<65536xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<65536x!tt.ptr<f32>>
  %p = tt.addptr %bases, %columns {tt.contiguity = dense<65536> : tensor<1xi32>} : tensor<65536x!tt.ptr<f32>>, tensor<65536xi32>
  %row = tt.load %p : tensor<65536x!tt.ptr<f32>>
  %sum = "tt.reduce"(%row) <{axis = 0 : i32}> ({
  ^bb0(%x: f32, %y: f32):
    %both = arith.addf %x, %y : f32
    tt.reduce.return %both : f32
  }) : (tensor<65536xf32>) -> f32
  %flag = tt.load %out {isVolatile = true} : !tt.ptr<f32>
  %spread = tt.splat %sum : f32 -> tensor<65536xf32>
  tt.store %p, %spread : tensor<65536x!tt.ptr<f32>>
  %id = tt.get_program_id x : i32
  %own = tt.addptr %out, %id : !tt.ptr<f32>, i32
  tt.store %own, %sum : !tt.ptr<f32>
  tt.return
}

// -----

// CHECK-LABEL: @short
// CHECK-NOT: inline_asm
tt.func public @short(%base: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
  %columns = tt.make_range {start = 0 : i32, end = 16384 : i32} : tensor<16384xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<16384x!tt.ptr<f32>>
  %p = tt.addptr %bases, %columns {tt.contiguity = dense<16384> : tensor<1xi32>} : tensor<16384x!tt.ptr<f32>>, tensor<16384xi32>
  %row = tt.load %p : tensor<16384x!tt.ptr<f32>>
  %sum = "tt.reduce"(%row) <{axis = 0 : i32}> ({
  ^bb0(%x: f32, %y: f32):
    %both = arith.addf %x, %y : f32
    tt.reduce.return %both : f32
  }) : (tensor<16384xf32>) -> f32
  %spread = tt.splat %sum : f32 -> tensor<16384xf32>
  tt.store %p, %spread : tensor<16384x!tt.ptr<f32>>
  %id = tt.get_program_id x : i32
  %own = tt.addptr %out, %id : !tt.ptr<f32>, i32
  tt.store %own, %sum : !tt.ptr<f32>
  tt.return
}

// -----

// CHECK-LABEL: @streamed
// CHECK-NOT: inline_asm
tt.func public @streamed(%base: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
  %columns = tt.make_range {start = 0 : i32, end = 65536 : i32} : tensor<65536xi32>
  %bases = tt.splat %base : !tt.ptr<f32> -> tensor<65536x!tt.ptr<f32>>
  %p = tt.addptr %bases, %columns {tt.contiguity = dense<65536> : tensor<1xi32>} : tensor<65536x!tt.ptr<f32>>, tensor<65536xi32>
  %row = tt.load %p : tensor<65536x!tt.ptr<f32>>
  %sum = "tt.reduce"(%row) <{axis = 0 : i32}> ({
  ^bb0(%x: f32, %y: f32):
    %both = arith.addf %x, %y : f32
    tt.reduce.return %both : f32
  }) : (tensor<65536xf32>) -> f32
  %id = tt.get_program_id x : i32
  %own = tt.addptr %out, %id : !tt.ptr<f32>, i32
  tt.store %own, %sum : !tt.ptr<f32>
  tt.return
}
