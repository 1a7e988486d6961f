#pragma once

#include "engine/ir/channel_links.h"
#include "engine/ir/gradient_builder.h"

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

/// Reads an integer attribute. Throws unless it is from 1 to `maxElements`.
std::int64_t positive(const NodeContext& context, std::string_view name);

/// Counts a negative axis from the end. Throws when it is out of range.
int resolveAxis(std::int64_t axis, int rank);

/// Throws unless the port holds at most one axis of i32 or i64.
void requireIntegerList(const NodeContext& context, int port);

/// The list of whole numbers on a Setting port.
Integers integersAt(const NodeContext& context, int port);

/// Input 0's axes named by the `axes` attribute or, in later opsets, by input 1.
std::set<int> chosenAxes(const NodeContext& context);
/// The same for a reduction, for which no axes usually means all.
std::set<int> reducedAxes(const NodeContext& context);

/// A row-major tensor seen as outer × length × inner around one axis.
struct AxisSplit {
    std::int64_t outer;
    std::int64_t length;
    std::int64_t inner;

    /// A line is the `length` elements that differ only in their index along the axis.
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

/// Converts integers to unsigned, so that overflow wraps around as in NumPy instead of being undefined.
/// Floats are returned unchanged.
template <class T>
auto wrapping(T value) {
    if constexpr (std::is_integral_v<T>)
        return static_cast<std::uint64_t>(value); // NOLINT(bugprone-signed-char-misuse): i8 is a number
    else
        return value;
}

/// The accumulator type for values of T: double for floats, and a wrapping unsigned type for integers.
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

/// A kernel that copies input 0's bytes to the output.
Kernel copyingKernel(const NodeContext& context);

/// A kernel that writes `value` to the output.
Kernel constantKernel(Tensor value);

/// A gradient rule that computes input 0's gradient with the operator's backward kernel.
std::function<void(GradientBuilder&)> byKernel(BackwardReads reads);

/// A FLOP rule for operators that do a fixed amount for each element of input 0.
std::function<double(const NodeContext&)> flopsPerInputElement(double count);

AttributeSpec integerAttribute(std::string name, std::string label, std::int64_t fallback, std::string help);
AttributeSpec realAttribute(std::string name, std::string label, float fallback, std::string help);
AttributeSpec flagAttribute(std::string name, std::string label, bool fallback, std::string help);
AttributeSpec inOpsets(OpsetRange opsets, AttributeSpec spec);

/// The editor-only `width` attribute, which keeps a layer's `sized` attribute at a multiple of a size of its
/// module's first input. Both arguments are only words for the help text.
AttributeSpec widthAttribute(std::string_view sized, std::string_view measure);

/// The editor-only `bias` attribute, which says whether a layer has a bias on `port`.
AttributeSpec biasAttribute(int port);

/// A text attribute that is limited to `values`. The first value is the default.
AttributeSpec choiceAttribute(std::string name, std::string label, const Texts& values, std::string help);

/// An attribute that holds the ONNX code of an element type. Its choices are the types that `isOffered`
/// accepts.
AttributeSpec elementAttribute(std::string name, std::string label, bool (*isOffered)(ElementType),
                               std::string help);
ElementType elementNamedBy(const NodeContext& context, std::string_view name);

/// A port whose literal is an i64, with the value `initial` on a new node.
InputPort indexPort(std::string name, std::int64_t initial, PortKind kind = PortKind::Operand);
Tensor integerScalar(std::int64_t value);

InputPort parameterPort(std::string name, WeightRole role = WeightRole::Trainable);
InputPort optionalPort(InputPort port);

} // namespace ty::ops
