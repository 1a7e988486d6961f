#pragma once

#include "engine/ir/operator_name.h"

/// The nodes by which a Loop's gradient tells the executor what it needs. They appear only in bodies, and
/// have no kernels: a LoopBody takes them out, or turns them into Inputs.
namespace ty::own {

/// Asks its Loop to keep, for each iteration, the carried values that the attribute `carried` lists.
inline constexpr OperatorName keepCarried{ownDomain, "KeepCarried"};

/// Makes its Loop go through the iterations of the Loop with the id `loop`, from the last to the first.
inline constexpr OperatorName reverseOf{ownDomain, "ReverseOf"};

/// In a reversed Loop, the carried value number `carried` as it entered the forward iteration. The input
/// gives only a type.
inline constexpr OperatorName keptValue{ownDomain, "KeptValue"};

/// In a reversed Loop, an entry of its input, which is a table that grew by `appends` entries in each forward
/// iteration. With `from_end`, `position` counts from the end that the table had when the iteration began.
/// Without a position it gives that length. An entry is read in place, so a gradient can be added to it.
inline constexpr OperatorName keptEntry{ownDomain, "KeptEntry"};

} // namespace ty::own
