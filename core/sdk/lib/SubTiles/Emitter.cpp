#include "flagtree/SubTiles/Emitter.h"

using namespace mlir;

namespace flagtree {

LogicalResult SubTileEmitter::emitKernel(Block &body, ValueRange arguments) {
  scalars.map(body.getArguments(), arguments);
  copies.findRanges(body.getArguments(), arguments);
  if (memory.pairIndex)
    tiles.division = Division(body);
  emitBlock(body);
  return failure(isRefused);
}

Values SubTileEmitter::emitRegion(Block &block) {
  Expr outerStrays = copies.hasStrayed;
  Values passed = TileEmitter::emitRegion(block);
  copies.endBlock(outerStrays);
  return passed;
}

Type SubTileEmitter::getCarriedType(Value source) {
  return isTile(source)
             ? getStoredType(getTensorType(tiles.getOwnPart(source).sizes,
                                           getElementTypeOrSelf(source)))
             : source.getType();
}

Value SubTileEmitter::send(OpOperand &source) {
  Value value = source.get(), receiver = value;
  if (!isTile(value))
    return scalar(value);
  // A tile that is whole for another user may arrive as a half.
  Operation *op = source.getOwner();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    receiver = loop.getTiedLoopResult(&source);
  else if (isa<scf::YieldOp>(op) && !isa<scf::WhileOp>(op->getParentOp()))
    receiver = op->getParentOp()->getResult(source.getOperandNumber());
  return toStored(b, tiles.slice(value, tiles.getOwnPart(receiver))[0]);
}

void SubTileEmitter::receive(Value source, Value carried) {
  if (isTile(source))
    tiles.setTensor(source,
                    fromStored(b, carried, getElementTypeOrSelf(source)));
  else
    scalars.map(source, carried);
}

Window SubTileEmitter::getCopy(Value buffer, Value copy) {
  Window window = buffers.at(buffer);
  window.offset = scalar(copy) * countElements(window.shape) + window.offset;
  return window;
}

void SubTileEmitter::emit(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](tile::LoadOp load) { emitLoad(load); })
      .Case([&](tile::ProtectOp protect) { emitProtect(protect); })
      .Case([&](tile::StoreOp store) {
        emitWrite(op, [&] { emitStore(store); });
      })
      .Case([&](tile::GatherOp gather) { emitGather(gather); })
      .Case([&](tile::ScatterOp scatter) {
        emitWrite(op, [&] { emitScatter(scatter); });
      })
      .Case([&](tile::BarrierOp) { memory.barrier(); })
      .Case([&](tile::ReduceOp reduce) { tiles.reduce(reduce); })
      .Case([&](tile::ScanOp scan) { tiles.scan(scan); })
      .Case<scf::ForOp, scf::WhileOp, scf::IfOp>(
          [&](auto) { emitControlFlow(op); })
      .Case([&](tile::BufferOp buffer) {
        auto type = cast<RankedTensorType>(buffer.getTileType());
        if (!tiles.isSmall(type.getShape()))
          tiles.remarkSpill(type.getShape());
        buffers[buffer] = tiles.locate(
            buffer, memory.allocate(type.getShape(), type.getElementType(), -1,
                                    buffer.getCopies()));
      })
      .Case([&](tile::WriteOp write) {
        Window copy = getCopy(write.getBuffer(), write.getCopy());
        int axis = tiles.division.getAxis(write.getBuffer());
        tiles.write(copy, write.getTile(), tiles.getOwnPart(copy.shape, axis));
      })
      .Case([&](tile::ReadOp read) {
        tiles.defineFrom(read, getCopy(read.getBuffer(), read.getCopy()));
      })
      .Case([&](linalg::IndexOp index) {
        scalars.map(index.getResult(),
                    toIndex(b, tiles.position[index.getDim()]));
      })
      .Case([&](tensor::ExtractOp extract) {
        Values indices = getScalars(extract.getIndices());
        for (Value &index : indices)
          index = Expr(b, index).to(b.getI64Type());
        Value tile = extract.getTensor();
        scalars.map(extract.getResult(),
                    tiles.read(tiles.getPlace(tile), getShape(tile), indices));
      })
      .Default([&](Operation *) {
        if (!isSliceable(op) && !isReshape(op))
          tiles.refuse(op, "is not supported on " + memory.chipName);
        else if (!isTile(op->getResult(0)))
          b.clone(*op, scalars);
        else if (!isRecomputed(op))
          tiles.store(op);
      });
}

} // namespace flagtree
