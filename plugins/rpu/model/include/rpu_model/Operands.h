// Layer0's types, and what its intrinsics convert their arguments to.
// Every kernel includes this, so it includes nothing.
#pragma once

namespace rpu_model {
constexpr int kThreads = 16;
constexpr int kLanes = 16;
constexpr int kUnits = 5;

/// The place of a call in the kernel's source.
struct Site {
  const char *file;
  int line;
  static constexpr Site here(const char *file = __builtin_FILE(),
                             int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// 32 bytes of a thread's vector memory. They count towards its limit for as
/// long as they are in scope.
struct Entry {
  Entry();
  ~Entry();
  Entry(const Entry &) = delete;
  Entry &operator=(const Entry &) = delete;

  unsigned short lanes[kLanes];
  /// Tells a vector from whatever lies past the end of an array.
  const Entry *volatile self;
  /// Per unit, the fence that ends its last asynchronous read and write.
  unsigned readUntil[kUnits], writtenUntil[kUnits];
};

enum class Element { F16, I16, I32 };

unsigned short toHalf(float value);
} // namespace rpu_model

/// Storage only: public kernels do no scalar arithmetic on it.
struct half {
  half() = default;
  explicit half(float value) : bits(rpu_model::toHalf(value)) {}
  unsigned short bits;
};

struct f16v16 {
  rpu_model::Entry entry;
};
struct i16v16 {
  rpu_model::Entry entry;
};
struct i32v16 {
  rpu_model::Entry low, high;
};

/// A DDR address in units of 256 bytes.
struct DDR_large {
  explicit DDR_large(int addr) : addr(addr) {}
  DDR_large operator+(int units) const {
    return DDR_large(int(unsigned(addr) + unsigned(units)));
  }
  int addr;
};

namespace rpu {
enum class __AGran { automatic, a_g1B };
} // namespace rpu

struct LoopStepInfo {
  LoopStepInfo(short *counter, int step,
               rpu::__AGran granularity = rpu::__AGran::automatic)
      : counter(counter), step(step), granularity(granularity) {}
  short *counter;
  int step;
  rpu::__AGran granularity;
};

namespace rpu_model {
/// A loop, named by its counter or by a dimension of a Repeat.
struct LoopName {
  LoopName(short *counter) : counter(counter) {}
  LoopName(short dimension) : dimension(dimension) {}
  short *counter = nullptr;
  short dimension = -1;
};

template <typename Info> struct LoopAttribute {
  explicit LoopAttribute(const Info *info) : info(info) {}
  const Info *info;
};

struct Steps {
  const LoopStepInfo *first = nullptr;
  int count = 0;
};

/// A place in vector memory, which may move with loop counters.
struct Vector {
  Vector(f16v16 *base) : base(&base->entry), element(Element::F16) {}
  Vector(i16v16 *base) : base(&base->entry), element(Element::I16) {}
  Vector(i32v16 *base) : base(&base->low), element(Element::I32) {}
  Entry *base;
  Element element;
  Steps steps;

protected:
  explicit Vector(Element element) : base(nullptr), element(element) {}
};

/// A vector, or a scalar that stands for all lanes.
struct Operand : Vector {
  using Vector::Vector;
  Operand(const Vector &vector) : Vector(vector) {}
  Operand(half value) : Vector(Element::F16), scalar(value.bits) {}
  Operand(short value) : Vector(Element::I16), scalar(value) {}
  unsigned short scalar = 0;
};

/// A place in the scratchpad or in DDR, which may move with loop counters.
struct Address {
  Address(half *pointer)
      : base(reinterpret_cast<long long>(pointer)), inDdr(false) {}
  Address(DDR_large units) : base(256LL * unsigned(units.addr)), inDdr(true) {}
  long long base;
  bool inDdr;
  Steps steps;
};
} // namespace rpu_model

struct FragVData : rpu_model::Vector {
  template <int N>
  FragVData(Vector base, const LoopStepInfo (&loops)[N]) : Vector(base) {
    steps = {loops, N};
  }
};
struct FragSData : rpu_model::Address {
  template <int N>
  FragSData(Address base, const LoopStepInfo (&loops)[N]) : Address(base) {
    steps = {loops, N};
  }
};

struct LoopStrbInfo {
  explicit LoopStrbInfo(short lanes) : lanes(lanes) {}
  unsigned short lanes;
};
struct LoopOutInfo : rpu_model::LoopName {
  using LoopName::LoopName;
};
struct LoopClrInfo : rpu_model::LoopName {
  using LoopName::LoopName;
};
using LoopStrbLPAttr = rpu_model::LoopAttribute<LoopStrbInfo>;
using LoopOutLPAttr = rpu_model::LoopAttribute<LoopOutInfo>;
using LoopClrLPAttr = rpu_model::LoopAttribute<LoopClrInfo>;
