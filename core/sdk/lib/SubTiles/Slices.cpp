// Computing any part of a tile from the same part of its operands.

#include "flagtree/SubTiles/Tiles.h"
#include "flagtree/Support/Queries.h"

using namespace mlir;

namespace flagtree {

Values Tiles::slice(ValueRange tiles, const Slice &part) {
  slices.clear();
  return llvm::map_to_vector(tiles,
                             [&](Value tile) { return getSlice(tile, part); });
}

static SmallVector<intptr_t> getKey(Value tile, const Slice &part) {
  SmallVector<intptr_t> key{intptr_t(tile.getAsOpaquePointer())};
  for (auto [offset, size, whole] :
       llvm::zip_equal(part.offsets, part.sizes, getShape(tile)))
    key.append(
        {size == whole ? 0 : intptr_t(offset.getAsOpaquePointer()), size});
  return key;
}

Value Tiles::getSlice(Value tile, const Slice &part) {
  if (!isTile(tile))
    return createSplat(b, emitter.scalar(tile), part.sizes);
  if (auto known = slices.find(getKey(tile, part)); known != slices.end())
    return known->second;
  Value tensor = places.lookup(tile).tensor;
  if (tensor && getOwnPart(tile).sizes == part.sizes)
    return tensor;
  if (tensor && countElements(part.sizes) == 1 && !division.isHalved(tile))
    return createSplat(
        b, extractElement(b, tensor, getShape(tile), part.offsets), 1);
  // Vector instructions need aligned operands, which a part of a tensor is not.
  if (std::optional<Window> window = tensor ? spill(tile) : findWindow(tile))
    return slices[getKey(tile, part)] = memory.load(window->slice(b, part));
  Operation *op = tile.getDefiningOp();
  for (auto [result, computed] :
       llvm::zip_equal(op->getResults(), compute(op, part)))
    slices[getKey(result, part)] = computed;
  return slices[getKey(tile, part)];
}

/// Emits the elementwise `op` on other operands, which are tensors of `sizes`.
static Values applyToTensors(Builder &b, Operation *op, ValueRange operands,
                             Sizes sizes) {
  return cloneOnto(b, op, operands,
                   [&](Type element) { return getTensorType(sizes, element); });
}

Values Tiles::compute(Operation *op, const Slice &part) {
  Type element = getElementTypeOrSelf(op->getResult(0));
  if (SplatElementsAttr splat; matchPattern(op, m_Constant(&splat)))
    return {arith::ConstantOp::create(
        b, splat.resizeSplat(getTensorType(part.sizes, element)))};
  if (isa<arith::ConstantOp>(op))
    refuse(op, "is not supported on " + memory.chipName +
                   " unless its elements are equal");
  if (isa<arith::ConstantOp, tensor::EmptyOp>(op))
    return {createEmpty(b, getTensorType(part.sizes, element))};
  if (isa<tensor::SplatOp, linalg::FillOp>(op))
    return {getSlice(op->getOperand(0), part)};
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return computeGeneric(generic, part);
  if (op->hasTrait<OpTrait::Elementwise>()) {
    Values operands;
    for (Value operand : op->getOperands())
      operands.push_back(getSlice(operand, part));
    return applyToTensors(b, op, operands, part.sizes);
  }
  if (Place place = places.lookup(op->getOperand(0));
      isa<linalg::TransposeOp>(op) && place.window && !place.tensor)
    return {memory.load(findWindow(op->getResult(0))->slice(b, part))};
  Slice source;
  Shape kept(part.sizes.size(), 1);
  Shape dims = *findOperandDims(op);
  for (int64_t dim : dims) {
    source.offsets.push_back(dim < 0 ? i64(b, 0) : part.offsets[dim]);
    source.sizes.push_back(dim < 0 ? 1 : kept[dim] = part.sizes[dim]);
  }
  Value tensor = getSlice(op->getOperand(0), source);
  auto transpose = dyn_cast<linalg::TransposeOp>(op);
  if (!transpose)
    return {createBroadcast(b, tensor, kept, part.sizes)};
  Sizes order = transpose.getPermutation();
  return {llvm::is_sorted(squeezeOrder(source.sizes, order))
              ? tensor
              : memory.transpose(tensor, source.sizes, order)};
}

Values Tiles::computeGeneric(linalg::GenericOp generic, const Slice &part) {
  Values inputs;
  for (OpOperand &operand : generic->getOpOperands()) {
    // Tile IR's generics read dimensions in their order, or at a fixed index.
    Slice source;
    Shape kept(part.sizes.size(), 1);
    for (AffineExpr index :
         generic.getMatchingIndexingMap(&operand).getResults()) {
      auto dim = dyn_cast<AffineDimExpr>(index);
      source.offsets.push_back(
          dim ? part.offsets[dim.getPosition()]
              : i64(b, cast<AffineConstantExpr>(index).getValue()));
      source.sizes.push_back(
          dim ? kept[dim.getPosition()] = part.sizes[dim.getPosition()] : 1);
    }
    if (generic.isDpsInput(&operand))
      inputs.push_back(createBroadcast(b, getSlice(operand.get(), source), kept,
                                       part.sizes));
  }
  return map(*generic.getBody(), inputs, part);
}

static bool canVectorize(Block &block) {
  auto isIrregular = [](Operation *op) {
    return !op->hasTrait<OpTrait::Elementwise>() &&
           !op->hasTrait<OpTrait::IsTerminator>() &&
           !isa<arith::ConstantOp, linalg::IndexOp, scf::IfOp>(op);
  };
  return llvm::none_of(
      block, [&](Operation &op) { return holdsAny(&op, isIrregular); });
}

Values Tiles::map(Block &block, ValueRange tensors, const Slice &part,
                  Value mask) {
  ValueRange arguments = block.getArguments().take_front(tensors.size());
  if (canVectorize(block)) {
    IRMapping mapping;
    mapping.map(arguments, tensors);
    return vectorize(block, mapping, part);
  }
  ValueRange results = block.getTerminator()->getOperands();
  return memory.generate(
      part.sizes, results.getTypes(), [&](ValueRange indices) {
        position.clear();
        for (auto [start, index] : llvm::zip_equal(part.offsets, indices))
          position.push_back(Expr(b, start) + index);
        for (auto [argument, tensor] : llvm::zip_equal(arguments, tensors))
          emitter.scalars.map(argument,
                              extractElement(b, tensor, part.sizes, indices));
        return createIf(
            b,
            mask ? extractElement(b, mask, part.sizes, indices)
                 : boolean(b, true),
            results.getTypes(), [&] { return emitter.emitRegion(block); },
            [&] {
              return emitter.getScalars(arguments.take_back(results.size()));
            });
      });
}

Values Tiles::vectorize(Block &block, IRMapping &tensors, const Slice &part) {
  // Positions within a tile fit `i32`, which stands in for `index`.
  auto lookUp = [&](Value source) -> Value {
    if (tensors.contains(source))
      return tensors.lookup(source);
    return createSplat(b,
                       source.getType().isIndex()
                           ? emitter.scalar(source).to(b.getI32Type())
                           : emitter.scalar(source),
                       part.sizes);
  };
  for (Operation &op : block.without_terminator()) {
    if (isa<arith::ConstantOp>(op)) {
      b.clone(op, emitter.scalars);
      continue;
    }
    Values operands = llvm::map_to_vector(op.getOperands(), lookUp), results;
    if (auto index = dyn_cast<linalg::IndexOp>(op)) {
      results = {createPositions(b, part, index.getDim())};
    } else if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op)) {
      Type to = op.getResult(0).getType();
      results = {Expr(b, operands[0]).to(to.isIndex() ? b.getI32Type() : to)};
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      if (op.getNumResults() == 0)
        continue;
      Values ifTrue = vectorize(*branch.thenBlock(), tensors, part);
      for (auto [first, second] : llvm::zip_equal(
               ifTrue, vectorize(*branch.elseBlock(), tensors, part)))
        results.push_back(Expr(b, operands[0]).select(first, second));
    } else {
      results = applyToTensors(b, &op, operands, part.sizes);
    }
    tensors.map(op.getResults(), results);
  }
  return llvm::map_to_vector(block.getTerminator()->getOperands(), lookUp);
}

} // namespace flagtree
