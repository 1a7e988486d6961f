#pragma once

#include "engine/core/tensor.h"

#include <optional>

namespace ty {

/// A row-major value whose type and data someone else owns. A null one is dead, or was not given.
struct ValueRef {
    const TensorType* type = nullptr;
    const std::byte* data = nullptr;

    static ValueRef to(const Tensor& tensor) { return {&tensor.type(), tensor.bytes().data()}; }
    explicit operator bool() const { return type != nullptr; }
    Tensor toTensor() const { return Tensor(TensorView{*type, data}); }
};

/// The types that a program was compiled for. Their sizes may be symbols or unknown, and an empty type stands
/// for any.
class InputTypes {
public:
    InputTypes() = default;
    explicit InputTypes(std::vector<std::optional<TensorType>> types);

    const std::vector<std::optional<TensorType>>& types() const { return types_; }
    bool areConcrete() const;

    /// The first input that is missing or does not fit, or that gives a symbol a second value.
    std::optional<std::size_t> findMisfit(std::span<const ValueRef> inputs) const;

    /// The inputs must fit.
    SymbolValues symbolsOf(std::span<const ValueRef> inputs) const;

private:
    struct Axis {
        std::size_t input = 0;
        std::size_t axis = 0;
        const Dim& in(std::span<const ValueRef> inputs) const { return inputs[input].type->shape[axis]; }
    };

    std::vector<std::optional<TensorType>> types_;
    std::vector<std::pair<Dim, Axis>> symbols_;  ///< Where each symbol first appears.
    std::vector<std::pair<Axis, Axis>> repeats_; ///< Each later appearance, with the first.
};

} // namespace ty
