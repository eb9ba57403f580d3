// What a sanitized kernel tells the monitor, through `tile.observe`.

#ifndef FLAGTREE_CPU_SANITIZER_EVENTS_H
#define FLAGTREE_CPU_SANITIZER_EVENTS_H

#include <cstdint>

namespace flagtree::cpu {

/// The first value of an observation. The second numbers its site, and the
/// comments list the others.
enum class Event : int64_t {
  /// Before an access: guard, base, strides, lower bounds, upper bounds, and
  /// the tile of a store. The answer is whether the store may go ahead.
  Window,
  /// Before an access: addresses, mask, and the tile of a store. The answer to
  /// a store or an atomic is the lanes that may go ahead.
  Lanes,
  /// After an access whose result may tell of other programs: addresses, mask.
  Acquire,
  /// Where a value takes effect: a tile of `Mark`.
  Marks
};

/// Zero, or one more than the number of the site from which a fault stems.
using Mark = int16_t;

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_SANITIZER_EVENTS_H
