#pragma once

#include "engine/ir/gradient_builder.h"
#include "engine/ir/node_context.h"

/// Pieces that many operators' definitions share.
namespace ty::ops {

using Types = std::vector<TensorType>;

/// Throws unless input 0 is a float.
void requireFloat(const NodeContext& context);

/// Throws unless input 0 is an integer or a float.
void requireNumeric(const NodeContext& context);

/// Throws unless every input has the element type of the first.
void requireOneElementType(const NodeContext& context);

/// Throws unless input 0 has a batch axis, a channel axis and `leastSpatialAxes` more.
void requireChannels(const NodeContext& context, int leastSpatialAxes);

/// Throws unless the port holds one value for each of `count` things, such as channels.
void requireVector(const NodeContext& context, int port, const Dim& count, std::string_view thing);

/// The size of input 0 along `axis`, for sizing parameters. Throws when it is not a number.
std::int64_t fixedSize(const NodeContext& context, int axis, std::string_view thing);

/// An attribute that counts something.
std::int64_t positive(const NodeContext& context, std::string_view name);

/// Counts a negative axis from the end. Throws when it is out of range.
int resolveAxis(std::int64_t axis, int rank);

/// The list of whole numbers on a Setting port.
Integers integersAt(const NodeContext& context, int port);

/// Input 0's axes named by the `axes` attribute or, in later opsets, by input 1.
std::set<int> chosenAxes(const NodeContext& context);

/// A row-major tensor seen as outer × length × inner around one axis.
struct AxisSplit {
    std::int64_t outer;
    std::int64_t length;
    std::int64_t inner;

    /// A line is the elements along the axis.
    std::int64_t lineCount() const { return outer * inner; }
    std::int64_t offset(std::int64_t line, std::int64_t place) const {
        return (line / inner * length + place) * inner + line % inner;
    }
};
AxisSplit splitAtAxis(const Extents& extents, int axis);

/// The i32 or i64 at `index` of a buffer.
std::int64_t loadIndex(ElementType type, const std::byte* data, std::int64_t index = 0);

/// Orders two elements of one buffer, exactly. NaN comes after all numbers.
std::weak_ordering compareElements(ElementType type, const std::byte* data, std::int64_t a, std::int64_t b);

/// Throws unless the port holds i32 or i64.
void requireIndices(const NodeContext& context, int port);

/// Integers wrap around, as in NumPy; only unsigned arithmetic promises that.
template <class T>
auto wrapping(T value) {
    if constexpr (std::is_integral_v<T>)
        return static_cast<std::uint64_t>(value); // NOLINT(bugprone-signed-char-misuse): i8 is a number
    else
        return value;
}

/// What to add values of T up in: doubles, or integers that wrap around.
template <class T>
using Total = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

/// Makes a rule for `kernel` or `backward` from `make(T{}, context)`, where T is input 0's type.
template <class Make>
auto forFloats(Make make) {
    return [make](const NodeContext& context) {
        return withFloatType(context.element(), [&](auto zero) { return make(zero, context); });
    };
}
template <class Make>
auto forNumbers(Make make) {
    return [make](const NodeContext& context) {
        return withNativeType(context.element(), [&](auto zero) { return make(zero, context); });
    };
}

/// The kernel of an operator whose result is input 0's bytes.
Kernel copyingKernel(const NodeContext& context);

/// The kernel of an operator whose result is known already.
Kernel givingKernel(Tensor value);

/// A gradient rule that gives input 0's gradient by the operator's backward kernel.
std::function<void(GradientBuilder&)> byKernel(BackwardReads reads);

/// A FLOP rule for operators that do a fixed amount for each element of input 0.
std::function<double(const NodeContext&)> flopsPerInputElement(double count);

AttributeSpec integerAttribute(std::string name, std::string label, std::int64_t fallback, std::string help);
AttributeSpec realAttribute(std::string name, std::string label, float fallback, std::string help);
AttributeSpec flagAttribute(std::string name, std::string label, bool fallback, std::string help);
AttributeSpec inOpsets(OpsetRange opsets, AttributeSpec spec);

/// The editor's tie of a layer's `sized` attribute to the `measure` of its module's input.
AttributeSpec widthAttribute(std::string_view sized, std::string_view measure);

/// The editor's choice of whether a layer has the bias on `port`.
AttributeSpec biasAttribute(int port);

/// A text attribute, and the values that it can have. The first is its fallback.
AttributeSpec choiceAttribute(std::string name, std::string label, const Texts& values, std::string help);

/// An attribute that holds ONNX's code of an element type, for any of those that `isOffered` picks.
AttributeSpec elementAttribute(std::string name, std::string label, bool (*isOffered)(ElementType),
                               std::string help);
ElementType elementNamedBy(const NodeContext& context, std::string_view name);

/// An operand or position that is typed as a whole number, and starts as this one.
InputPort indexPort(std::string name, std::int64_t initial, PortKind kind = PortKind::Operand);
Tensor integerScalar(std::int64_t value);

InputPort parameterPort(std::string name, WeightRole role = WeightRole::Trainable);
InputPort optionalPort(InputPort port);

} // namespace ty::ops
