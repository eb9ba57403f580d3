// Passes on tile IR, from which a plugin picks. They stand in the order in which
// they would run. Types and some operands are left out of the examples.

#ifndef FLAGTREE_TRANSFORMS_PASSES_TD
#define FLAGTREE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class TilePass<string name, string root = "::mlir::func::FuncOp">
    : Pass<"flagtree-" # name, root> {
  let dependentDialects = [
    "::flagtree::tile::TileDialect", "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def WidenCombiners : TilePass<"widen-combiners"> {
  let summary = "Reduce and scan 8- and 16-bit floats in f32, and round once";
  let description = [{
    ```mlir
    %sum = tile.reduce %x along 0 { arith.addf : bf16 }
    ```
    becomes
    ```mlir
    %wide = arith.extf %x
    %total = tile.reduce %wide along 0 { arith.addf : f32 }
    %sum = arith.truncf %total
    ```
    A combiner that rounds explicitly, or reads a float's bits, is left alone.
  }];
}

def EmulateNarrowFloats : TilePass<"emulate-narrow-floats"> {
  let summary = "Hold 8- and 16-bit floats as integers, and compute in f32";
  let description = [{
    ```mlir
    %y = arith.addf %x, %x : bf16
    ```
    becomes
    ```mlir
    %wide = arith.addf %decoded, %decoded : f32
    ```
    and code that rounds `%wide` to the bits of a bf16.
  }];
  let options = [
    Option<"bits", "bits", "unsigned", "16", "The widest float that is emulated">,
    Option<"nativeHalf", "native-half", "bool", "false",
           "The chip converts between f16 and f32">,
    Option<"widenDots", "widen-dots", "bool", "false",
           "Compute dots in 32 bits or more, and round only at their end">
  ];
}

def ReportToHost : TilePass<"report-to-host"> {
  let summary = "Turn prints and failed assertions into records in a buffer";
  let description = [{
    ```mlir
    cf.assert %holds, "message"
    ```
    becomes
    ```mlir
    tile.scatter %buffer, %fails, %site_and_program
    ```
    The buffer is a new last argument. Its first word names an assertion that
    failed, after which no program touches memory. Its second counts the bytes
    of printed records, which start at byte 16. The fact `report_sites` lists
    the messages and formats.
  }];
  let options = [Option<"capacity", "capacity", "int64_t", "1024",
                        "The bytes that printed records may take">];
}

def InlineFallbacks : TilePass<"inline-fallbacks"> {
  let summary = "Turn the guard of each load and store into a branch";
  let description = [{
    ```mlir
    %x = tile.load %base if %guard else { tile.gather %addresses }
    ```
    becomes
    ```mlir
    %x = scf.if %guard { tile.load %base } else { tile.gather %addresses }
    ```
  }];
  let options = [Option<"gatherIntegers", "gather-integers", "bool", "false",
                        "Leave only the fallback for a tile of integers">];
}

def PrepareSubTiles : TilePass<"prepare-sub-tiles"> {
  let summary = "Rewrite the operations that cannot be split as they are";
  let description = [{
    A histogram becomes a sum of comparisons, an argmax becomes a maximum and a
    minimum of indices, and a gather pads every lane alike:
    ```mlir
    %x = tile.gather %addresses, %mask, %other
    ```
    becomes
    ```mlir
    %gathered = tile.gather %addresses, %mask, %zeros
    %x = arith.select %mask, %gathered, %other
    ```
  }];
}

def IsolateSums : TilePass<"isolate-sums"> {
  let summary = "Make each dot add to zero, or to the only result of a loop without effects";
  let description = [{
    ```mlir
    %y = linalg.matmul ins(%a, %b) outs(%bias)
    ```
    becomes
    ```mlir
    %dot = linalg.matmul ins(%a, %b) outs(%zeros)
    %y = arith.addf %bias, %dot
    ```
    A loop that only adds a dot to one of its values gets a copy for that sum,
    which a matrix unit can then keep to itself.
  }];
  let options = [Option<"unit", "unit", "std::string", "\"matrix unit\"",
                        "That unit's name, for remarks">];
}

def TracePointers : TilePass<"trace-pointers"> {
  let summary = "Mark each access with the argument that its address comes from";
  let description = [{
    ```mlir
    %address = arith.addi %arg1, %offset
    tile.load %address
    ```
    becomes
    ```mlir
    %address = arith.addi %arg1, %offset
    tile.load %address {tile.argument = 1}
    ```
    An address that may come from several arguments, or from memory, gets no
    mark. The offset may still lead anywhere. `Accesses.h` reads the marks.
  }];
  let options = [Option<"strictFor", "strict-for", "std::string", "",
    "The name of a chip that refuses any other use of pointers">];
}

def PlanSubTiles : TilePass<"plan-sub-tiles"> {
  let summary = "Decide which tiles are recomputed, for a chip with a scratchpad";
  let description = [{
    ```mlir
    %y = arith.mulf %x, %x : tensor<65536xf32>
    ```
    becomes, as its users had better compute the sub-tiles that they need,
    ```mlir
    %y = arith.mulf %x, %x {tile.recomputed} : tensor<65536xf32>
    ```
    This is `planTiles` with `SubTileCosts`. A plugin with other costs calls
    `planTiles` in a pass of its own. No later pass may rewrite what is marked.
  }];
  let options = [Option<"elements", "elements", "int64_t", "8192",
                        "The most elements of a tile in the scratchpad">];
}

def DelayLoads : TilePass<"delay-loads"> {
  let summary = "Let users read a loaded tile from memory, unless that changes";
  let description = [{
    ```mlir
    %x = tile.load %a {tile.recomputed}
    tile.store %zeros, %b
    tile.store %x, %c
    ```
    becomes
    ```mlir
    %x = tile.load %a {tile.delayed}
    tile.protect %x if %a_overlaps_b
    tile.store %zeros, %b
    tile.protect %x if %a_overlaps_c
    tile.store %x, %c
    ```
    A load is not delayed past a barrier, an atomic, a volatile load, a store
    whose addresses have no known range, or more than four stores.
  }];
  let options = [Option<"scattersReadFirst", "scatters-read-first", "bool", "false",
    "A scatter or an atomic has read all its operands before it writes">];
}

def CarryTiles : TilePass<"carry-tiles"> {
  let summary = "Pass tiles through loops and branches in buffers";
  let description = [{
    ```mlir
    scf.for iter_args(%x = %first) { scf.yield %y }
    ```
    becomes, so that an iteration reads one copy while it writes the other,
    ```mlir
    %buffer = tile.buffer 2 of tensor<64xf32>
    tile.write %first to %buffer[%c0]
    scf.for iter_args(%copy = %c0) {
      %x = tile.read %buffer[%copy]
      tile.write early %y to %buffer[%other]
      scf.yield %other
    }
    ```
    One copy serves a branch, each region of an `scf.while`, and the accumulator
    of a dot. Tiles that the plan keeps as values stay. An `scf.index_switch`
    becomes a chain of `scf.if`.
  }];
  let options = [Option<"copyBack", "copy-back", "bool", "false",
    "Save memory: keep one copy, and overwrite it at the end of an iteration">];
}

def SplitTiles : TilePass<"split-tiles", "::mlir::ModuleOp"> {
  let summary = "Split tiles until they fit a scratchpad, and make accesses copies";
  let description = [{
    ```mlir
    %x = tile.load %a {tile.delayed} : tensor<65536xf32>
    %y = math.exp %x {tile.recomputed}
    tile.store %y, %b
    ```
    becomes
    ```mlir
    scf.for %i = %c0 to %c65536 step %c8192 {
      %x = tile.load %a_at_i : tensor<8192xf32>
      %y = math.exp %x
      tile.store %y, %b_at_i
    }
    ```
    Afterwards no load or store has a fallback, and only scalars are gathered.
    Larger tiles are in the `tile.spill_area`. A plugin that must choose other
    operations as it splits derives from `Scratchpad` and `SubTileEmitter`.
  }];
  let options = [Option<"elements", "elements", "int64_t", "8192",
                        "The most elements of a tile in the scratchpad">];
}

def ExpandFunctions : TilePass<"expand-functions"> {
  let summary = "Compute functions that a chip lacks from simpler ones";
  let description = [{
    With `functions=log10`, in `f16`,
    ```mlir
    %y = math.log10 %x
    ```
    becomes
    ```mlir
    %log = math.log %x
    %y = arith.mulf %log, %log10_of_e
    ```
    A function without an expansion for its type stays as it is.
  }];
  let options = [ListOption<"functions", "functions", "std::string",
                            "Their names in the math dialect or in libdevice">];
}

def AvoidUnsigned : TilePass<"avoid-unsigned"> {
  let summary = "Leave only signed arithmetic on tiles of 32 and 64 bits";
  let description = [{
    ```mlir
    %less = arith.cmpi ult, %x, %y : tensor<8xi16>
    ```
    becomes
    ```mlir
    %less = arith.cmpi slt, %flipped_x, %flipped_y : tensor<8xi32>
    ```
    A division by a power of two becomes a shift. Conversions from and to floats
    are rewritten for scalars too.
  }];
}

def LegalizeToWords : TilePass<"legalize-to-words", "::mlir::ModuleOp"> {
  let summary = "Leave only `i32` and `i1` in a kernel of scalars";
  let description = [{
    ```mlir
    %sum = arith.addi %x, %y : i64
    ```
    becomes
    ```mlir
    %low = arith.addi %x_low, %y_low : i32
    %high = arith.addi %highs, %carry : i32
    ```
    Narrower integers are sign-extended. An `scf.for` with another index than a
    signed `i32` becomes an `scf.while`.
  }];
}

#endif // FLAGTREE_TRANSFORMS_PASSES_TD
