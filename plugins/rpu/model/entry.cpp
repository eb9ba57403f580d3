// Makes a shared object of a kernel, for the model's Program_t to load:
//
//   c++ -std=c++17 -shared -fPIC -I include -DRPU_KERNEL=add -include add.rc
//       entry.cpp -o add.so

#include "rpu_model/Operands.h"
#include "rpu_model/Program.h"

namespace rpu_model {
namespace {
unsigned readPair(const unsigned short *slots) {
  return slots[0] | unsigned(slots[1]) << 16;
}

/// Defined for the parameter types that public kernels have.
template <typename T> struct Parameter {
  static_assert(sizeof(T) == 0, "a parameter is half *, DDR_large, half, "
                                "unsigned int or unsigned short");
};
template <> struct Parameter<unsigned short> {
  static constexpr int width = 1;
  static unsigned short read(const unsigned short *slots) { return *slots; }
};
template <> struct Parameter<half> {
  static constexpr int width = 1;
  static half read(const unsigned short *slots) {
    half value;
    value.bits = *slots;
    return value;
  }
};
template <> struct Parameter<unsigned> {
  static constexpr int width = 2;
  static unsigned read(const unsigned short *slots) { return readPair(slots); }
};
template <> struct Parameter<half *> {
  static constexpr int width = 2;
  static half *read(const unsigned short *slots) {
    return reinterpret_cast<half *>(0ULL + readPair(slots));
  }
};
template <> struct Parameter<DDR_large> {
  static constexpr int width = 2;
  static DDR_large read(const unsigned short *slots) {
    return DDR_large(int(readPair(slots)));
  }
};

/// Reads the parameters from slot `Slot` on, then calls the kernel.
template <int Slot, typename... Rest> struct Call {
  static_assert(Slot <= kParameterSlots, "the parameters take over 62 slots");
  static constexpr int slotCount = Slot;
  template <typename... Values>
  static void run(const unsigned short *, Values... values) {
    ::RPU_KERNEL(values...);
  }
};
template <int Slot, typename T, typename... Rest>
struct Call<Slot, T, Rest...> {
  static_assert(Slot % Parameter<T>::width == 0,
                "no public kernel has a 32-bit parameter at an odd slot");
  using Next = Call<Slot + Parameter<T>::width, Rest...>;
  static constexpr int slotCount = Next::slotCount;
  template <typename... Values>
  static void run(const unsigned short *slots, Values... values) {
    Next::run(slots, values..., Parameter<T>::read(slots + Slot));
  }
};

template <typename... Parameters>
constexpr Program describe(const char *name, void (*)(Parameters...)) {
  using First = Call<0, Parameters...>;
  return {name, First::slotCount, &First::template run<>};
}
} // namespace
} // namespace rpu_model

#define RPU_QUOTE(name) #name
#define RPU_NAME(name) RPU_QUOTE(name)

const rpu_model::Program rpu_model_program =
    rpu_model::describe(RPU_NAME(RPU_KERNEL), RPU_KERNEL);
