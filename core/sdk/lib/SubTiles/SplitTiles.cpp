// Sub-tiles in tile IR itself, from which a plugin selects its instructions.

#include "flagtree/Dialect/Tile/MemoryOrder.h"
#include "flagtree/SubTiles/Emitter.h"
#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {

#define GEN_PASS_DEF_SPLITTILES
#include "flagtree/Transforms/Passes.h.inc"

namespace {
class PlainScratchpad : public Scratchpad {
public:
  PlainScratchpad(Builder &b, int64_t limit)
      : Scratchpad(b, "this chip", "the scratchpad", limit),
        area(tile::SpillAreaOp::create(b, b.getI64Type(), 0)) {}

  Root getRoot(BlockArgument, Value address) override {
    return {address, address};
  }
  Root getSpillRoot(Type) override { return {area, area}; }

  Value load(const Window &given) override {
    Window window = given.reshape(b, squeeze(given.shape));
    Value padding = toStored(b, window.padding);
    Value stored =
        tile::LoadOp::create(b, getTensorType(window.shape, padding.getType()),
                             padding, window.getAddress(b), window.strides,
                             window.lower, window.upper, boolean(b, true));
    return fromStored(b, stored, window.getElement());
  }

  void store(const Window &given, Value tensor) override {
    Window window = given.reshape(b, squeeze(given.shape));
    tile::StoreOp::create(b, toStored(b, tensor), window.getAddress(b),
                          window.strides, window.lower, window.upper,
                          boolean(b, true));
  }

  Value loadScalar(const Window &window, ValueRange indices, bool) override {
    Value address = window.getRun(b, indices, -1, i64(b, 1), 1).getAddress(b),
          other = toStored(b, window.padding);
    return fromStored(b,
                      tile::GatherOp::create(b, other.getType(), address,
                                             boolean(b, true), other),
                      window.getElement());
  }

  void barrier() override { tile::BarrierOp::create(b); }

  std::optional<NativeReduction> findReduction(Block &combiner) override {
    Operation *op = getOnlyOperation(combiner);
    if (!op || !op->hasTrait<OpTrait::IsCommutative>())
      return std::nullopt;
    auto combine = [this, op](Value x, Value y) {
      return b
          .create(b.getLoc(), op->getName().getIdentifier(), {x, y},
                  x.getType())
          ->getResult(0);
    };
    auto reduce = [this, combine](Value tensor, int64_t dim) {
      Shape rest(getShape(tensor));
      rest.erase(rest.begin() + dim);
      Type element = getElementTypeOrSelf(tensor);
      return createReduce(b,
                          rest.empty() ? element : getTensorType(rest, element),
                          tensor, dim, combine);
    };
    return NativeReduction{op->getResult(0).getType(), combine, reduce};
  }

  tile::SpillAreaOp area;
};

class PlainEmitter : public SubTileEmitter {
public:
  using SubTileEmitter::SubTileEmitter;

  void emit(Operation *op) override {
    if (isDot(op))
      return emitDot(op);
    if (isa<tile::AtomicOp>(op) && isTile(op->getResult(0)))
      return emitAtomic(op);
    if (auto print = dyn_cast<tile::PrintOp>(op);
        print && print.getValue() && isTile(print.getValue()))
      return emitPrint(print);
    if (isa<tile::AtomicOp, tile::PrintOp, tile::ClockOp, cf::AssertOp>(op))
      return (void)b.clone(*op, scalars);
    // The copy may also write to the spill area, which would hide its waiting.
    if (isa<scf::WhileOp>(op) && mayWait(op))
      return emitControlFlow(op)->setAttr(tile::kWaitsAttr, b.getUnitAttr());
    SubTileEmitter::emit(op);
  }

private:
  /// A part of `tile`, with its dimensions of size 1.
  Value getPart(Value tile, const Slice &part) {
    return reshape(b, tiles.slice(tile, part)[0], part.sizes);
  }

  void emitDot(Operation *dot) {
    size_t columns = getShape(dot->getResult(0)).size() - 1, rows = columns - 1;
    int64_t depth = getShape(dot->getOperand(0)).back();
    tiles.define(dot->getResults(), [&](const Slice &part) {
      int64_t side = countElements(part.sizes) /
                     std::min(part.sizes[rows], part.sizes[columns]);
      int64_t step = std::clamp<int64_t>(tiles.limit / side, 1, depth);
      auto addProduct = [&](Expr offset, ValueRange sum) {
        Values parts;
        for (size_t index : {0, 1}) {
          Slice piece = part;
          piece.offsets[columns - index] = offset;
          piece.sizes[columns - index] = step;
          parts.push_back(getPart(dot->getOperand(index), piece));
        }
        parts.push_back(sum[0]);
        Operation *copy = b.clone(*dot);
        copy->setOperands(parts);
        copy->getResult(0).setType(sum[0].getType());
        return Values(copy->getResults());
      };
      Values total = createLoop(i64(b, 0), i64(b, depth), step,
                                getPart(dot->getOperand(2), part), addProduct);
      return Values{reshape(b, total[0], squeeze(part.sizes))};
    });
  }

  void emitAtomic(Operation *atomic) {
    tiles.define(atomic->getResults(), [&](const Slice &part) {
      Values operands = tiles.slice(atomic->getOperands(), part);
      Operation *copy = b.clone(*atomic, scalars);
      copy->setOperands(operands);
      Value result = copy->getResult(0);
      result.setType(getTensorType(part.sizes, getElementTypeOrSelf(result)));
      return Values{result};
    });
  }

  void emitPrint(tile::PrintOp print) {
    Sizes shape = getShape(print.getValue());
    if (!tiles.isSmall(shape))
      return tiles.refuse(print, "takes only a tile that fits " + memory.name);
    Value tile = getPart(print.getValue(), getWhole(b, shape));
    b.clone(*print)->setOperands(tile);
  }
};

struct SplitTiles : impl::SplitTilesBase<SplitTiles> {
  using Base::Base;

  void runOnOperation() override {
    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      Builder b(kernel.getLoc(), kernel);
      auto copy = cast<func::FuncOp>(b.cloneWithoutRegions(*kernel));
      b.setInsertionPointToEnd(copy.addEntryBlock());
      PlainScratchpad memory(b, elements);
      Accesses accesses(kernel);
      if (failed(PlainEmitter(memory, accesses)
                     .emitKernel(kernel.front(), copy.getArguments())))
        return signalPassFailure();
      func::ReturnOp::create(b);
      memory.area.setBytes(memory.getSpilledBytes());
      kernel.erase();
    }
  }
};
} // namespace

} // namespace flagtree
