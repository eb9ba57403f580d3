// Operations that make tiles or move their elements.

#include "Converters.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace flagtree;

namespace {
/// Builds a parallel `linalg.generic` over `shape`.
class TileGenerator {
public:
  TileGenerator(ImplicitLocOpBuilder &b, ArrayRef<int64_t> shape)
      : b(b), shape(shape), identity(b.getMultiDimIdentityMap(shape.size())) {}

  /// Adds an input, which `indices` subscript.
  TileGenerator &read(Value tile, ArrayRef<AffineExpr> indices) {
    inputs.push_back(tile);
    maps.push_back(AffineMap::get(shape.size(), 0, indices, b.getContext()));
    return *this;
  }

  ArrayRef<AffineExpr> dims() const { return identity.getResults(); }
  Expr index(unsigned dim) { return {b, linalg::IndexOp::create(b, dim)}; }

  Values yield(TypeRange elements, function_ref<Values(ValueRange)> compute) {
    Values outputs;
    for (Type element : elements) {
      outputs.push_back(createEmpty(b, RankedTensorType::get(shape, element)));
      maps.push_back(identity);
    }
    SmallVector iterators(shape.size(), utils::IteratorType::parallel);
    // The body is built with `b` itself, which the generic's builder moves.
    auto body = [&](OpBuilder &nested, Location, ValueRange arguments) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToEnd(nested.getInsertionBlock());
      linalg::YieldOp::create(b, compute(arguments.take_front(inputs.size())));
    };
    return linalg::GenericOp::create(b, ValueRange(outputs).getTypes(), inputs,
                                     outputs, maps, iterators, body)
        .getResults();
  }

private:
  ImplicitLocOpBuilder &b;
  ArrayRef<int64_t> shape;
  AffineMap identity;
  Values inputs;
  SmallVector<AffineMap> maps;
};
} // namespace

static Values convertRange(ImplicitLocOpBuilder &b, tt::MakeRangeOp range) {
  TileGenerator tile(b, getShape(range));
  return tile.yield(b.getI32Type(), [&](ValueRange) {
    return Values{tile.index(0).to(b.getI32Type()) + range.getStart()};
  });
}

static Values convertBroadcast(ImplicitLocOpBuilder &b, Value source,
                               Value result) {
  SmallVector<int64_t> kept, added;
  for (auto [dim, from, to] :
       llvm::enumerate(getShape(source), getShape(result))) {
    if (from == to)
      kept.push_back(from);
    else
      added.push_back(dim);
  }
  return linalg::BroadcastOp::create(b, reshape(b, source, kept),
                                     createEmpty(b, result.getType()), added)
      ->getResults();
}

/// Puts two tiles side by side, along a new dimension `dim` of size 2.
static Value stack(ImplicitLocOpBuilder &b, Value lhs, Value rhs, size_t dim) {
  SmallVector<int64_t> shape(getShape(lhs));
  shape.insert(shape.begin() + dim, 2);
  TileGenerator tile(b, shape);
  SmallVector<AffineExpr> others(tile.dims());
  others.erase(others.begin() + dim);
  tile.read(lhs, others).read(rhs, others);
  return tile.yield(getElementTypeOrSelf(lhs), [&](ValueRange pair) {
    return Values{(tile.index(dim) == 0).select(pair[0], pair[1])};
  })[0];
}

static Value extractElement(ImplicitLocOpBuilder &b, Value tile, int64_t last) {
  Values indices(getShape(tile).size(), arith::ConstantIndexOp::create(b, 0));
  indices.back() = arith::ConstantIndexOp::create(b, last);
  return tensor::ExtractOp::create(b, tile, indices);
}

/// `source[..., column]`.
static Value takeColumn(ImplicitLocOpBuilder &b, Value source, int64_t column) {
  if (getShape(source).size() == 1)
    return extractElement(b, source, column);
  TileGenerator tile(b, getShape(source).drop_back());
  SmallVector<AffineExpr> indices(tile.dims());
  indices.push_back(b.getAffineConstantExpr(column));
  return tile.read(source, indices)
      .yield(getElementTypeOrSelf(source),
             [](ValueRange element) { return Values(element); })[0];
}

static Values convertGather(ImplicitLocOpBuilder &b, tt::GatherOp gather) {
  Value source = gather.getSrc();
  TileGenerator tile(b, getShape(gather.getIndices()));
  tile.read(gather.getIndices(), tile.dims());
  return tile.yield(getElementTypeOrSelf(source), [&](ValueRange index) {
    Values position;
    for (auto [dim, size] : llvm::enumerate(getShape(source))) {
      // An index out of range gives some element, and never leaves the tile.
      position.push_back(dim == gather.getAxis()
                             ? Expr(b, index[0]).unsignedTo(b.getIndexType()) &
                                   (size - 1)
                             : tile.index(dim));
    }
    return Values{tensor::ExtractOp::create(b, source, position)};
  });
}

/// The function maps `pack` neighbours at a time. Each element calls it on its
/// pack and keeps its own result.
static Converted convertMap(ImplicitLocOpBuilder &b, tt::MapOp map) {
  if (!map.getBody().hasOneBlock())
    return std::nullopt;
  ArrayRef<int64_t> shape = getShape(map.getSrcs().front());
  int64_t pack = map.getPack();
  int64_t packs[] = {ShapedType::getNumElements(shape) / pack, pack};
  TileGenerator tile(b, packs);
  for (Value source : map.getSrcs()) {
    Value packed = reshape(b, source, packs);
    for (int64_t i = 0; i < pack; ++i)
      tile.read(packed, {tile.dims()[0], b.getAffineConstantExpr(i)});
  }
  SmallVector<Type> elements;
  for (Value output : map.getOutputs())
    elements.push_back(getElementTypeOrSelf(output));
  Values results = tile.yield(elements, [&](ValueRange arguments) {
    Block &body = map.getBody().front();
    IRMapping copies;
    copies.map(body.getArguments(), arguments);
    for (Operation &op : body.without_terminator())
      b.clone(op, copies);
    Values own;
    for (auto [i, returned] : llvm::enumerate(body.back().getOperands())) {
      Value value = copies.lookupOrDefault(returned);
      if (i % pack == 0)
        own.push_back(value);
      else
        own.back() = (tile.index(1) == i % pack).select(value, own.back());
    }
    return own;
  });
  for (Value &result : results)
    result = reshape(b, result, shape);
  return results;
}

Converted flagtree::convertShape(ImplicitLocOpBuilder &b, Operation *op) {
  auto source = [&] { return op->getOperand(0); };
  auto result = [&] { return op->getResult(0); };
  return OpSwitch(op)
      .Case([&](tt::MakeRangeOp range) { return convertRange(b, range); })
      .Case([&](tt::SplatOp) {
        return Values{tensor::SplatOp::create(b, source(), result().getType())};
      })
      .Case(
          [&](tt::UnsplatOp) { return Values{extractElement(b, source(), 0)}; })
      .Case<tt::ExpandDimsOp, tt::ReshapeOp>([&](auto) {
        return Values{reshape(b, source(), getShape(result()))};
      })
      .Case([&](tt::BroadcastOp) {
        return convertBroadcast(b, source(), result());
      })
      .Case([&](tt::TransOp transpose) {
        return Values(linalg::TransposeOp::create(
                          b, source(), createEmpty(b, result().getType()),
                          SmallVector<int64_t>(transpose.getOrder()))
                          ->getResults());
      })
      .Case<tt::JoinOp, tt::CatOp>([&](auto pair) {
        size_t dim = isa<tt::CatOp>(op) ? 0 : getShape(source()).size();
        return Values{reshape(b, stack(b, source(), pair.getRhs(), dim),
                              getShape(result()))};
      })
      .Case([&](tt::SplitOp) {
        return Values{takeColumn(b, source(), 0), takeColumn(b, source(), 1)};
      })
      .Case([&](tt::GatherOp gather) { return convertGather(b, gather); })
      .Case([&](tt::MapOp map) { return convertMap(b, map); })
      .Default(std::nullopt);
}
