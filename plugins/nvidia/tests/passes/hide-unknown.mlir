// RUN: flagtree-ttgir-opt %s -flagtree-nvidia-hide-unknown | FileCheck %s
// RUN: flagtree-ttgir-opt %s -flagtree-nvidia-hide-unknown -flagtree-nvidia-restore-unknown \
// RUN:   | FileCheck %s --check-prefix=BACK

// CHECK: "tt.get_program_id"
// CHECK-NEXT: %[[BOTH:.*]]:2 = builtin.unrealized_conversion_cast {{.*}} to i64, i1 {flagtree.hidden
// CHECK-NEXT: "tt.assert"(%[[BOTH]]#1)
// CHECK-NEXT: "tt.return"(%[[BOTH]]#0)
// BACK: %[[ID:.*]] = "tt.get_program_id"
// BACK-NEXT: %[[TIME:.*]] = "other.clock"(%[[ID]]) <{unit = #other.unit<ns>}> {note} : (i32) -> i64
// BACK-NEXT: "tt.return"(%[[TIME]])
"tt.func"() <{sym_name = "kernel"}> ({
  %id = "tt.get_program_id"() <{axis = 0 : i32}> : () -> i32
  %time = "other.clock"(%id) <{unit = #other.unit<ns>}> {note} : (i32) -> i64
  "tt.return"(%time) : (i64) -> ()
}) : () -> ()
