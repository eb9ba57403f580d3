#include "Emit/Emitter.h"
#include "Runtime/KernelABI.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace flagtree::cpu {

LogicalResult Emitter::emitKernel(Block &body, ValueRange arguments) {
  // Later steps count on a buffer or a definition for every tile.
  WalkResult checked = body.walk([](Operation *op) -> WalkResult {
    if (isa<scf::SCFDialect>(op->getDialect()) &&
        llvm::any_of(op->getOperands(), isTile))
      return op->emitOpError("needs flagtree-carry-tiles for its tiles");
    auto constant = dyn_cast<arith::ConstantOp>(op);
    if (constant && isTile(constant) &&
        !isa<SplatElementsAttr>(constant.getValue()))
      return op->emitError("a constant tile must hold a single value");
    for (Type type : op->getResultTypes())
      if (isa<ShapedType>(type) &&
          !(isa<RankedTensorType>(type) &&
            cast<ShapedType>(type).hasStaticShape() &&
            cast<ShapedType>(type).getNumElements() > 0))
        return op->emitOpError("must give a scalar or a tile");
    return WalkResult::advance();
  });
  if (checked.wasInterrupted())
    return failure();
  scalars.map(body.getArguments(), arguments);
  programIds = arguments.take_back(tile::kGridRank);
  firstProgramId = body.getArguments().take_back(tile::kGridRank)[0];
  entry = b.getBlock();
  workLeft = createVariable(kWorkBetweenChecks);
  lastKeeping = findLastKeeping(body);
  emitBlock(body);
  return failure(isRefused);
}

void Emitter::emit(Operation *op) {
  if (isFused(op))
    return;
  if (isPointwise(op))
    return emitPointwise(op);
  forgetPackedAt(op);
  TypeSwitch<Operation *>(op)
      .Case([&](tile::LoadOp op) { emitLoad(op); })
      .Case([&](tile::StoreOp op) { emitStore(op); })
      .Case([&](linalg::TransposeOp op) { emitTranspose(op); })
      .Case([&](tile::GatherOp op) { emitGather(op); })
      .Case([&](tile::ScatterOp op) { emitScatter(op); })
      .Case([&](tile::AtomicOp op) { emitAtomic(op); })
      .Case([&](tile::HistogramOp op) { emitHistogram(op); })
      .Case([&](tile::ReduceOp op) { emitReduce(op); })
      .Case([&](tile::ScanOp op) { emitScan(op); })
      .Case([&](tile::PrintOp op) { emitPrint(op); })
      .Case([&](tile::ObserveOp op) { emitObserve(op); })
      .Case([&](tile::BarrierOp) {
        LLVM::FenceOp::create(b, LLVM::AtomicOrdering::seq_cst);
      })
      .Case([&](tile::ClockOp op) {
        scalars.map(op.getResult(), callRuntime(b, "clock", {}, op.getType()));
      })
      .Case([&](tile::ProtectOp op) { emitProtect(op); })
      .Case([&](tile::BufferOp op) {
        views[op] = View::allocate(b, op.getTileType(), op.getCopies());
      })
      .Case([&](tile::WriteOp op) {
        fill(getCopy(op.getBuffer(), op.getCopy()), op.getTile());
      })
      .Case([&](tile::ReadOp op) {
        View copy = getCopy(op.getBuffer(), op.getCopy());
        views[op] = copy;
      })
      .Case([&](tile::SpillAreaOp op) {
        View area = View::allocate(
            b, RankedTensorType::get(op.getBytes(), b.getI8Type()));
        area.data.getDefiningOp()->setAttr(kLastingAttr, b.getUnitAttr());
        scalars.map(
            op.getResult(),
            LLVM::PtrToIntOp::create(b, op.getType(), area.data).getResult());
      })
      .Case([&](scf::WhileOp op) { emitWhile(op); })
      .Case<scf::ForOp, scf::IfOp>([&](auto) { emitControlFlow(op); })
      .Case<linalg::MatmulOp, linalg::BatchMatmulOp>(
          [&](auto) { emitMatmul(op); })
      .Case<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
          [&](auto) { emitReshape(op); })
      .Case([&](tensor::ExtractOp op) {
        Values indices;
        for (Value old : op.getIndices())
          indices.push_back(scalar(old).to(b.getI64Type()));
        scalars.map(op.getResult(),
                    Elements(*this).at(op.getTensor(), {indices, -1, 1}));
      })
      .Default([&](Operation *) {
        if (op->getNumRegions() == 0 &&
            llvm::none_of(op->getOperands(), isTile) &&
            llvm::none_of(op->getResults(), isTile)) {
          b.clone(*op, scalars);
          return;
        }
        op->emitOpError("is not supported on the CPU");
        isRefused = true;
        // Placeholders let the rest of the kernel be checked too.
        for (Value result : op->getResults())
          if (isTile(result))
            define(result);
          else
            scalars.map(result, ub::PoisonOp::create(b, result.getType()));
      });
  if (op == lastKeeping)
    lastKeeping = nullptr;
}

View Emitter::define(Value tile) {
  if (auto known = destinations.find(tile); known != destinations.end())
    return views[tile] = known->second;
  tile::WriteOp write = findDestination(tile);
  View view = write ? getCopy(write.getBuffer(), write.getCopy())
                    : View::allocate(b, tile.getType());
  return views[tile] = view;
}

void Emitter::assign(Value result, const Point &point, Value value) {
  if (isTile(result))
    views.at(result).write(b, point, value);
  else
    scalars.map(result, value);
}

void Emitter::fill(const View &view, Value tile) {
  View current = views.lookup(tile);
  if (current.data == view.data && current.isWhole())
    return;
  forEachBox(getShape(tile), [&](const Point &point) {
    view.write(b, point, Elements(*this).at(tile, point));
  });
}

View Emitter::materialize(Value tile) {
  View view = views.lookup(tile);
  if (!view.isWhole())
    view = View::allocate(b, tile.getType());
  fill(view, tile);
  return view;
}

void Emitter::emitPointwise(Operation *op) {
  for (Value result : op->getResults())
    define(result);
  auto compute = [&](const Point &point) {
    for (auto [result, value] :
         llvm::zip_equal(op->getResults(), Elements(*this).compute(op, point)))
      assign(result, point, value);
  };
  Value first = op->getResult(0);
  if (!llvm::all_of(op->getRegions(), isVectorizable))
    return forEachPoint(getShape(first), 1, compute);
  Value end =
      op->getNumResults() == 1 && !findDestination(first) && !isPickedFrom(op)
          ? findEnd(first)
          : Value();
  if (!end)
    return forEachBox(getShape(first), compute);
  forEachVector(getShape(first), compute, {}, Expr(b, end));
  views[first].end = end;
}

void Emitter::emitReshape(Operation *op) {
  Value source = op->getOperand(0);
  View view = define(op->getResult(0));
  view.type = cast<RankedTensorType>(source.getType());
  fill(view, source);
}

void Emitter::emitPrint(tile::PrintOp op) {
  Value value = op.getValue();
  Notation notation = Notation::None;
  Value data =
      LLVM::ZeroOp::create(b, LLVM::LLVMPointerType::get(b.getContext()));
  if (value) {
    notation = op.getHex()        ? Notation::Hex
               : isFloat(value)   ? Notation::Float
               : op.getIsSigned() ? Notation::Signed
                                  : Notation::Unsigned;
    Type type =
        RankedTensorType::get(getShape(value), getElementTypeOrSelf(value));
    View view = View::allocate(b, type);
    fill(view, value);
    data = view.data;
  }
  Values words;
  for (Value id : programIds)
    words.push_back(Expr(b, id).to(b.getI64Type()));
  ArrayRef<int64_t> shape = value ? getShape(value) : ArrayRef<int64_t>();
  words.append({index(int64_t(notation)),
                index(value ? getElementBytes(value.getType()) : 0),
                index(shape.size())});
  for (int64_t size : shape)
    words.push_back(index(size));
  callRuntime(b, "print",
              {createString(b, op.getPrefix()), createRecord(b, words), data});
}

void Emitter::emitObserve(tile::ObserveOp op) {
  Values words;
  // The record hides from the memory's planner that these buffers are in use.
  Values buffers;
  auto addBuffer = [&](Value data) {
    buffers.push_back(data);
    words.push_back(LLVM::PtrToIntOp::create(b, b.getI64Type(), data));
  };
  for (Value id : programIds)
    words.push_back(Expr(b, id).to(b.getI64Type()));
  Value answer = op.getAnswer();
  View view;
  if (answer) {
    view = isTile(answer)
               ? define(answer)
               : View::allocate(b, RankedTensorType::get({}, b.getI1Type()));
    addBuffer(view.data);
  } else {
    words.push_back(index(0));
  }
  for (Value value : op.getValues())
    if (isTile(value))
      addBuffer(materialize(value).data);
    else
      words.push_back(scalar(value).unsignedTo(b.getI64Type()));
  Value record = createRecord(b, words);
  buffers.resize(kMostObservedBuffers, record);
  buffers.insert(buffers.begin(), record);
  callRuntime(b, "observe", buffers);
  if (answer && !isTile(answer))
    scalars.map(answer, loadFrom(b, view.data, answer.getType()));
}

} // namespace flagtree::cpu
