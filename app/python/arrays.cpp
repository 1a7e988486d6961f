#include "app/python/arrays.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <nanobind/stl/vector.h>

namespace tensoryard::python {
namespace {

struct ArrayType {
    std::string_view name;
    nb::dlpack::dtype_code code;
    std::uint8_t bits;

    nb::dlpack::dtype dtype() const { return {static_cast<std::uint8_t>(code), bits, 1}; }
};

using enum nb::dlpack::dtype_code;

/// NumPy has all but the last.
constexpr std::array<ArrayType, 13> arrayTypes{{{"f32", Float, 32},
                                                {"i64", Int, 64},
                                                {"i32", Int, 32},
                                                {"bool", Bool, 8},
                                                {"u8", UInt, 8},
                                                {"f16", Float, 16},
                                                {"f64", Float, 64},
                                                {"i8", Int, 8},
                                                {"i16", Int, 16},
                                                {"u16", UInt, 16},
                                                {"u32", UInt, 32},
                                                {"u64", UInt, 64},
                                                {"bf16", Bfloat, 16}}};

const ArrayType* findNumpyType(std::string_view name) {
    const auto* found = std::ranges::find(arrayTypes, name, &ArrayType::name);
    return found < &arrayTypes.back() ? found : nullptr;
}

nb::object stringArrayOf(const Tensor& tensor) {
    nb::list strings;
    for (const std::string_view text : tensor.strings())
        strings.append(pythonStringOf(text));
    return nb::module_::import_("numpy").attr("array")(strings, "object").attr("reshape")(tensor.shape());
}

} // namespace

bool borrowArray(nb::handle value, Array& array) {
    // PyTorch may note a negation in place of computing it, and DLPack then gives the memory without the
    // note.
    const bool isNegated = PyObject_CheckBuffer(value.ptr()) == 0 && nb::hasattr(value, "is_neg") &&
                           nb::cast<bool>(value.attr("is_neg")());
    return !value.is_none() && !isNegated && nb::try_cast(value, array, false);
}

std::optional<TensorView> viewOf(const Array& array) {
    const auto* type = std::ranges::find(arrayTypes, array.dtype(), &ArrayType::dtype);
    if (type == arrayTypes.end() || reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() != 0)
        return std::nullopt;
    return TensorView{type->name,
                      {array.shape_ptr(), array.ndim()},
                      {static_cast<const std::byte*>(array.data()), array.nbytes()}};
}

void FreeMemory::operator()(std::byte* memory) const { std::free(memory); }

ResultMemory allocateResult(std::size_t bytes) {
    constexpr std::size_t alignment = 64;
    return ResultMemory(
        static_cast<std::byte*>(std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment)));
}

bool numpyHas(std::string_view type) { return findNumpyType(type) != nullptr; }

nb::object numpyArrayOf(const TensorView& values, ResultMemory memory) {
    if (!memory) {
        memory.reset(static_cast<std::byte*>(std::malloc(values.bytes.size() + 1)));
        if (!memory)
            throw std::bad_alloc();
        std::ranges::copy(values.bytes, memory.get());
    }
    const nb::capsule owner(memory.get(), [](void* data) noexcept { std::free(data); });
    return nb::ndarray<nb::numpy>(memory.release(), values.shape.size(),
                                  reinterpret_cast<const std::size_t*>(values.shape.data()), owner, nullptr,
                                  findNumpyType(values.type)->dtype())
        .cast();
}

nb::object pythonStringOf(std::string_view text) {
    return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "surrogateescape");
}

nb::object pythonValueOf(const Tensor& tensor) {
    const std::string_view type = tensor.type();
    if (type == "none")
        return nb::none();
    if (type == "string")
        return stringArrayOf(tensor);
    if (type == "table") {
        nb::list entries;
        for (const Tensor& entry : tensor.entries())
            entries.append(pythonValueOf(entry));
        return entries;
    }
    if (numpyHas(type))
        return numpyArrayOf({type, tensor.shape(), tensor.bytes()});
    return pythonValueOf(tensor.convertedTo(type.starts_with('i')   ? "i8"
                                            : type.starts_with('u') ? "u8"
                                                                    : "f32"));
}

} // namespace tensoryard::python
