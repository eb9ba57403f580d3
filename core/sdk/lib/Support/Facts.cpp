#include "flagtree/Support/Facts.h"
#include "flagtree/Support/Rewriting.h"

#include "llvm/Support/JSON.h"

using namespace mlir;
namespace json = llvm::json;

static constexpr StringLiteral kFactsAttr = "flagtree.facts";

static Operation *getModule(Operation *op) {
  return isa<ModuleOp>(op) ? op : op->getParentOfType<ModuleOp>();
}

Attribute flagtree::getFact(Operation *op, StringRef name) {
  auto facts = getModule(op)->getAttrOfType<DictionaryAttr>(kFactsAttr);
  return facts ? facts.get(name) : nullptr;
}

int64_t flagtree::appendFact(Operation *op, StringRef name, Attribute value) {
  SmallVector<Attribute> list;
  if (auto earlier = dyn_cast_if_present<ArrayAttr>(getFact(op, name)))
    llvm::append_range(list, earlier);
  list.push_back(value);
  recordFact(op, name, ArrayAttr::get(op->getContext(), list));
  return list.size() - 1;
}

void flagtree::recordFact(Operation *kernel, StringRef name, int64_t number) {
  recordFact(kernel, name, mlir::Builder(kernel).getI64IntegerAttr(number));
}

void flagtree::recordFact(Operation *kernel, StringRef name, Attribute value) {
  Operation *module = getModule(kernel);
  NamedAttrList facts(module->getAttrOfType<DictionaryAttr>(kFactsAttr));
  facts.set(name, value);
  module->setAttr(kFactsAttr, facts.getDictionary(module->getContext()));
}

void flagtree::recordLines(Operation *kernel, StringRef name,
                           OpPredicate matches) {
  OpBuilder b(kernel);
  SetVector<Attribute> lines;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (matches(op))
      lines.insert(b.getStringAttr(describeLocation(op->getLoc())));
  });
  recordFact(kernel, name, b.getArrayAttr(lines.getArrayRef()));
}

static json::Value toJSON(Attribute attribute) {
  if (auto flag = dyn_cast<BoolAttr>(attribute))
    return flag.getValue();
  if (auto number = dyn_cast<IntegerAttr>(attribute))
    return number.getInt();
  if (auto text = dyn_cast<StringAttr>(attribute))
    return json::fixUTF8(text.getValue());
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    return json::Array(llvm::map_range(list, toJSON));
  json::Object object;
  for (NamedAttribute entry : cast<DictionaryAttr>(attribute))
    object[entry.getName().str()] = toJSON(entry.getValue());
  return object;
}

std::string flagtree::takeFacts(Operation *module) {
  Attribute facts = module->removeAttr(kFactsAttr);
  return facts ? llvm::formatv("{0}", toJSON(facts)).str() : "{}";
}
