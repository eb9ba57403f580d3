#include "flagtree/SubTiles/Emitter.h"

using namespace mlir;

namespace flagtree {

LogicalResult SubTileEmitter::emitKernel(Block &body, ValueRange arguments) {
  scalars.map(body.getArguments(), arguments);
  copies.findRanges(body.getArguments(), arguments);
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
  return isTile(source) ? getStoredType(getTensorType(
                              getShape(source), getElementTypeOrSelf(source)))
                        : source.getType();
}

Value SubTileEmitter::send(OpOperand &source) {
  Value value = source.get();
  return isTile(value)
             ? toStored(b, tiles.slice(value, getWhole(b, getShape(value)))[0])
             : scalar(value);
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
      .Case([&](tile::StoreOp store) { emitStore(store); })
      .Case([&](tile::GatherOp gather) { emitGather(gather); })
      .Case([&](tile::ScatterOp scatter) { emitScatter(scatter); })
      .Case([&](tile::BarrierOp) { memory.barrier(); })
      .Case([&](tile::ReduceOp reduce) { tiles.reduce(reduce); })
      .Case([&](tile::ScanOp scan) { tiles.scan(scan); })
      .Case<scf::ForOp, scf::WhileOp, scf::IfOp>(
          [&](auto) { emitControlFlow(op); })
      .Case([&](tile::BufferOp buffer) {
        auto type = cast<RankedTensorType>(buffer.getTileType());
        if (!tiles.isSmall(type.getShape()))
          tiles.remarkSpill(type.getShape());
        buffers[buffer] = memory.allocate(
            type.getShape(), type.getElementType(), -1, buffer.getCopies());
      })
      .Case([&](tile::WriteOp write) {
        tiles.write(getCopy(write.getBuffer(), write.getCopy()),
                    write.getTile());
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
