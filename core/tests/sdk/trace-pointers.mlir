// RUN: flagtree-opt %s -flagtree-trace-pointers | FileCheck %s
// RUN: flagtree-opt %s -split-input-file -flagtree-trace-pointers=strict-for=acme -verify-diagnostics -o /dev/null

// CHECK-LABEL: @through_a_loop
// CHECK: tile.scatter {{.*}} {tile.argument = 1 : i64}
func.func @through_a_loop(%n: i64, %p: i64 {tile.pointee = i64}, %mask: i1) {
  %last = scf.for %i = %n to %n step %n iter_args(%at = %p) -> i64 : i64 {
    %next = arith.addi %n, %at : i64
    scf.yield %next : i64
  }
  tile.scatter %last, %mask, %n : i64, i1, i64
  return
}

// -----

// CHECK-LABEL: @either
// CHECK-NOT: tile.argument
func.func @either(%p: i64 {tile.pointee = i1}, %q: i64 {tile.pointee = i1}, %c: i1) {
  %at = arith.select %c, %p, %q : i64
  // expected-error @+1 {{acme cannot choose between the pointers of two arguments}}
  tile.scatter %at, %c, %c : i64, i1, i1
  return
}

// -----

// CHECK-LABEL: @distance
// CHECK: tile.scatter {{.*}} {tile.argument = 0 : i64}
func.func @distance(%p: i64 {tile.pointee = i1}, %q: i64 {tile.pointee = i1}, %c: i1) {
  // expected-error @+1 {{acme cannot use a pointer as a number}}
  %distance = arith.subi %q, %p : i64
  %at = arith.addi %p, %distance : i64
  tile.scatter %at, %c, %c : i64, i1, i1
  return
}
