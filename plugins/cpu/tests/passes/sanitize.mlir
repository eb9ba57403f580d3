// RUN: flagtree-opt %s --flagtree-cpu-mark-undefined --cse | FileCheck %s --check-prefix=UNDEFINED
// RUN: flagtree-opt %s --flagtree-cpu-mark-non-finite --cse | FileCheck %s --check-prefix=NAN
// RUN: flagtree-opt %s --flagtree-lower-to-tile-ir --flagtree-trace-pointers \
// RUN:   --flagtree-cpu-observe-accesses | FileCheck %s --check-prefix=ACCESS

// UNDEFINED: marked_sites = [{kind = "undefined", {{.*}}}, {kind = "store",
// UNDEFINED: %[[LOADED:.*]] = arith.select %arg2, %c0_i16, %c1_i16
// UNDEFINED: %[[LOOP:.*]]:2 = scf.for {{.*}} = %[[LOADED]]) -> (f32, i16)
// UNDEFINED: %[[MARKS:.*]] = tt.splat %[[LOOP]]#1
// UNDEFINED: tile.observe {{.*}}, %[[MARKS]]
// UNDEFINED-NEXT: tt.store

// NAN: marked_sites = [{{.*}}kind = "nan"{{.*}}kind = "store"
// NAN: scf.for {{.*}} -> (f32, i16)
// NAN: %[[LOG:.*]] = math.log
// NAN: arith.cmpf une, %[[LOG]], %[[LOG]]
// NAN: tile.observe
// NAN-NEXT: tt.store

// ACCESS: accesses = [{acquires = 0 : i64, argument = 0 : i64, element_bytes = 4 : i64, kind = "load",
// ACCESS-SAME: {acquires = 0 : i64, argument = 1 : i64, element_bytes = 4 : i64, kind = "store",
// ACCESS: tile.observe {{.*}} -> ()
// ACCESS-NEXT: tile.gather
// ACCESS: %[[ALLOWED:.*]] = tile.observe {{.*}} -> i1
// ACCESS-NEXT: tile.scatter %arg1, %[[ALLOWED]]
tt.func public @kernel(%in: !tt.ptr<f32>, %out: !tt.ptr<f32>, %mask: i1, %count: i32) {
  %one = arith.constant 1 : i32
  %x = tt.load %in, %mask : !tt.ptr<f32>
  %y = scf.for %i = %one to %count step %one iter_args(%last = %x) -> f32 : i32 {
    %next = math.log %last : f32
    scf.yield %next : f32
  }
  tt.store %out, %y : !tt.ptr<f32>
  tt.return
}
