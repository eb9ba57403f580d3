#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;

void flagtree::replaceOp(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

void flagtree::retypeElements(Operation *root,
                              function_ref<Type(Type)> convert) {
  auto retype = [&](ValueRange values) {
    for (Value value : values)
      value.setType(withElementType(value.getType(),
                                    convert(getElementTypeOrSelf(value))));
  };
  root->walk([&](Operation *op) {
    retype(op->getResults());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        retype(block.getArguments());
    if (auto function = dyn_cast<FunctionOpInterface>(op))
      function.setType(function.cloneTypeWith(
          function.front().getArgumentTypes(), function.getResultTypes()));
  });
}

void flagtree::eraseDeadCode(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

FileLineColLoc flagtree::findSourceLine(Location location) {
  FileLineColLoc line;
  // The walk meets a callee before its caller.
  location->walk([&](Location part) {
    auto file = dyn_cast<FileLineColLoc>(part);
    if (!file)
      return WalkResult::advance();
    line = file;
    return file.getFilename().getValue().contains("/triton/language/")
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return line;
}

std::string flagtree::describeLocation(Location location) {
  FileLineColLoc line = findSourceLine(location);
  if (!line)
    return "unknown location";
  return (line.getFilename().getValue() + ":" + Twine(line.getLine())).str();
}
