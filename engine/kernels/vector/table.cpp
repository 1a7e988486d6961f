#include "engine/kernels/vector/lanes.h"

namespace ty::kernels::TY_ISA {

const Routines& routines() {
    static constexpr Routines table{.name = lanes == 16 ? "avx512" : "avx2",
                                    .packStrip = packStrip,
                                    .multiply = multiply,
                                    .apply = apply,
                                    .copy = copy,
                                    .convolveRow = convolveRow,
                                    .transformInput = transformInput,
                                    .transformOutput = transformOutput,
                                    .softmax = softmax,
                                    .normalise = normalise,
                                    .sumRows = sumRows,
                                    .sumSquaredDistances = sumSquaredDistances,
                                    .standardise = standardise,
                                    .blend = blend};
    return table;
}

} // namespace ty::kernels::TY_ISA
