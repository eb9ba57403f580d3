#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/IR/Remarks.h"

using namespace mlir;

static remark::RemarkOpts describeTopic(StringRef topic) {
  return remark::RemarkOpts::name(topic).category("flagtree");
}

void flagtree::remarkDone(Location location, StringRef topic,
                          const Twine &what) {
  remark::passed(location, describeTopic(topic))
      << remark::metric("message", what.str());
}

void flagtree::remarkDeclined(Location location, StringRef topic,
                              const Twine &why, const Twine &advice) {
  remark::missed(location, describeTopic(topic))
      << remark::metric("message", why.str())
      << remark::metric("advice", advice.str());
}

namespace {
struct Collector : remark::detail::MLIRRemarkStreamerBase {
  explicit Collector(SetVector<Attribute> &remarks) : remarks(remarks) {}

  void streamOptimizationRemark(const remark::detail::Remark &said) override {
    Builder b(said.getLocation().getContext());
    NamedAttrList fields;
    auto set = [&](StringRef name, StringRef text) {
      fields.set(name, b.getStringAttr(text));
    };
    set("place", flagtree::describeLocation(said.getLocation()));
    set("topic", said.getRemarkName());
    set("status", said.getRemarkType() == llvm::remarks::Type::Passed
                      ? "done"
                      : "declined");
    set("advice", "");
    for (const auto &argument : said.getArgs())
      set(argument.key, argument.val);
    remarks.insert(b.getDictionaryAttr(fields));
  }

  SetVector<Attribute> &remarks;
};
} // namespace

void flagtree::collectRemarks(MLIRContext &context,
                              SetVector<Attribute> &remarks) {
  remark::RemarkCategories categories;
  categories.passed = categories.missed = "flagtree";
  (void)remark::enableOptimizationRemarks(
      context, std::make_unique<Collector>(remarks),
      std::make_unique<remark::RemarkEmittingPolicyAll>(), categories);
}
