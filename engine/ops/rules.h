#pragma once

#include "engine/ir/node_context.h"

/// Pieces that many operators' definitions share.
namespace ty::ops {

using Types = std::vector<TensorType>;

/// Throws unless input 0 is f32 or f64.
void requireFloat(const NodeContext& context);

/// Throws unless input 0 is a number that kernels compute with.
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
};
AxisSplit splitAtAxis(const Extents& extents, int axis);

/// A FLOP rule for operators that do a fixed amount for each element of input 0.
std::function<double(const NodeContext&)> flopsPerInputElement(double count);

AttributeSpec integerAttribute(std::string name, std::string label, std::int64_t fallback, std::string help);
AttributeSpec realAttribute(std::string name, std::string label, float fallback, std::string help);
AttributeSpec flagAttribute(std::string name, std::string label, bool fallback, std::string help);
AttributeSpec inOpsets(OpsetRange opsets, AttributeSpec spec);

/// The editor's choice of whether a layer has the bias on `port`.
AttributeSpec biasAttribute(int port);

InputPort parameterPort(std::string name, WeightRole role = WeightRole::Trainable);
InputPort optionalPort(InputPort port);

} // namespace ty::ops
