#include "flagtree/SubTiles/Shapes.h"
#include "flagtree/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree {

#define GEN_PASS_DEF_REPORTTOHOST
#include "flagtree/Transforms/Passes.h.inc"

static constexpr int64_t kWordBytes = 8, kHeaderBytes = 2 * kWordBytes;

namespace {
class Reporter {
public:
  Reporter(func::FuncOp kernel, Value buffer, int64_t capacity)
      : kernel(kernel), buffer(buffer), capacity(capacity) {}

  /// Makes `op` do nothing once an assertion has failed.
  void stopOnFailure(Builder &b, Operation *op) {
    if (!isa<tile::LoadOp, tile::StoreOp, tile::GatherOp, tile::ScatterOp,
             tile::AtomicOp, scf::ConditionOp>(op))
      return;
    OpBuilder::InsertionGuard guard(b);
    if (isa<tile::LoadOp, tile::StoreOp>(op->getParentOp()))
      b.setInsertionPoint(op->getParentOp());
    Expr isFine =
        Expr(b, tile::GatherOp::create(b, b.getI64Type(), buffer,
                                       boolean(b, true), i64(b, 0))) == 0;
    b.setInsertionPoint(op);
    auto empty = [&](MutableOperandRange upper) {
      upper[0].set(isFine.select(upper[0].get(), i64(b, 0)));
    };
    if (auto load = dyn_cast<tile::LoadOp>(op))
      return empty(load.getUpperMutable());
    if (auto store = dyn_cast<tile::StoreOp>(op))
      return empty(store.getUpperMutable());
    OpOperand &mask = op->getOpOperand(isa<scf::ConditionOp>(op) ? 0 : 1);
    Value lanes = isTile(mask.get())
                      ? tensor::SplatOp::create(b, isFine, mask.get().getType())
                      : Value(isFine);
    mask.set(Expr(b, mask.get()) & lanes);
  }

  void report(Builder &b, cf::AssertOp check) {
    Value tag = addSite(b, {b.getNamedAttr("message", check.getMsgAttr())});
    tile::ScatterOp::create(b, buffer, !Expr(b, check.getArg()), tag);
    check.erase();
  }

  void report(Builder &b, tile::PrintOp print) {
    Value value = print.getValue() ? toStored(b, print.getValue()) : Value();
    Sizes shape = value ? getShape(value) : Sizes();
    int64_t bytes = value ? getElementBytes(value.getType()) : 0;
    StringRef notation = !value                ? "none"
                         : print.getHex()      ? "hex"
                         : isFloat(value)      ? "float"
                         : print.getIsSigned() ? "signed"
                                               : "unsigned";
    Value tag =
        addSite(b, {b.getNamedAttr("prefix", print.getPrefixAttr()),
                    b.getNamedAttr("notation", b.getStringAttr(notation)),
                    b.getNamedAttr("bytes", b.getI64IntegerAttr(bytes)),
                    b.getNamedAttr("shape", b.getI64ArrayAttr(shape))});
    int64_t size =
        kWordBytes + llvm::alignTo(bytes * countElements(shape), kWordBytes);
    Expr start = reserve(b, size), fits = start + size <= capacity;
    Expr record = Expr(b, buffer) + (start + kHeaderBytes);
    tile::ScatterOp::create(b, record, fits, tag);
    if (value && !isTile(value)) {
      tile::ScatterOp::create(b, record + kWordBytes, fits, value);
    } else if (value) {
      auto toValue = [&](int64_t number) -> Value { return i64(b, number); };
      Values upper = llvm::map_to_vector(shape, toValue);
      upper[0] = fits.select(upper[0], i64(b, 0));
      tile::StoreOp::create(b, value, record + kWordBytes,
                            llvm::map_to_vector(computeStrides(shape), toValue),
                            getWhole(b, shape).offsets, upper,
                            boolean(b, true));
    }
    print.erase();
  }

  SmallVector<Attribute> sites;

private:
  /// A word with the site's number from 1, above 48 bits for the program's.
  Value addSite(Builder &b, ArrayRef<NamedAttribute> site) {
    sites.push_back(b.getDictionaryAttr(site));
    auto grid = kernel.getArguments().take_back(tile::kGridArguments);
    auto wide = [&](unsigned i) { return Expr(b, grid[i]).to(b.getI64Type()); };
    Expr program = (wide(5) * wide(1) + wide(4)) * wide(0) + wide(3);
    return (program & llvm::maxUIntN(48)) | (int64_t(sites.size()) << 48);
  }

  Expr reserve(Builder &b, int64_t bytes) {
    return {b, createAtomic(
                   b, b.getI64Type(), Expr(b, buffer) + kWordBytes,
                   boolean(b, true), Value(i64(b, bytes)),
                   [](Expr used, ValueRange more) { return used + more[0]; })};
  }

  func::FuncOp kernel;
  Value buffer;
  int64_t capacity;
};

struct ReportToHost : impl::ReportToHostBase<ReportToHost> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (!holdsAny(kernel, llvm::IsaPred<cf::AssertOp, tile::PrintOp>))
      return;
    unsigned place = kernel.getNumArguments() - tile::kGridArguments;
    Type word = IntegerType::get(&getContext(), 64);
    (void)kernel.insertArgument(place, word, {}, kernel.getLoc());
    kernel.setArgAttr(place, tile::kPointeeAttr, TypeAttr::get(word));
    Reporter reporter(kernel, kernel.getArgument(place), capacity);

    bool mayHaveFailed = false;
    for (Operation &top : kernel.front()) {
      top.walk([&](cf::AssertOp) { mayHaveFailed = true; });
      if (mayHaveFailed)
        rewriteEach(&top, [&](Builder &b, Operation *op) {
          reporter.stopOnFailure(b, op);
        });
    }
    rewriteEach<cf::AssertOp>(
        kernel, [&](Builder &b, cf::AssertOp op) { reporter.report(b, op); });
    rewriteEach<tile::PrintOp>(
        kernel, [&](Builder &b, tile::PrintOp op) { reporter.report(b, op); });
    recordFact(kernel, "report_sites",
               ArrayAttr::get(&getContext(), reporter.sites));
  }
};
} // namespace

} // namespace flagtree
