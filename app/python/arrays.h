#pragma once

#include "app/python/gil.h"

#include <nanobind/ndarray.h>

/// Between the library's tensors and Python's arrays.
namespace tensoryard::python {

/// Anything that offers row-major memory through DLPack or the buffer protocol.
using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using WritableArray = nb::ndarray<nb::c_contig, nb::device::cpu>;

/// False unless the value offers its numbers as an Array, without a copy.
bool borrowArray(nb::handle value, Array& array);

/// Empty if the engine cannot read the array in place: it has no such element type, or it is misaligned.
std::optional<TensorView> viewOf(const Array& array);

/// Memory for a result, which a NumPy array can take over.
struct FreeMemory {
    void operator()(std::byte* memory) const;
};
using ResultMemory = std::unique_ptr<std::byte, FreeMemory>;

/// Null if there is not that much.
ResultMemory allocateResult(std::size_t bytes);

bool numpyHas(std::string_view type);

/// `memory` holds the values already, or else is null and they are copied. NumPy must have the type.
nb::object numpyArrayOf(const TensorView& values, ResultMemory memory = {});

/// Bytes that are not UTF-8 become lone surrogates, which turn into the same bytes when they are given back.
nb::object pythonStringOf(std::string_view text);

/// An array, a list for a table, or None. A type that NumPy lacks is widened to one that holds it exactly.
nb::object pythonValueOf(const Tensor& tensor);

} // namespace tensoryard::python
