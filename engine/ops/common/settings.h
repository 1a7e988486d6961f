#pragma once

#include "engine/ops/common/rules.h"

/// Helpers to declare and read an operator's settings, which are on Setting ports or in attributes.
namespace ty::ops {

AttributeSpec axisAttribute(std::int64_t fallback);

/// The `axis` attribute, as an axis of input 0.
int axisOf(const NodeContext& context);

AttributeSpec listAttribute(std::string name, std::string label, std::string help);
AttributeSpec startingAs(Attribute initial, AttributeSpec spec);

InputPort settingPort(std::string name, std::optional<Tensor> initial = std::nullopt);

/// Marks a port whose shape rule reads it with sizesAt(), and so works while sizes are open.
InputPort takingExpressions(InputPort port);

/// The list on such a port. Each entry is a number, an expression, or unknown.
Shape sizesAt(const NodeContext& context, int port);

/// An optional port that exists from `opset` on, usually in place of an older attribute.
InputPort portFrom(int opset, InputPort port);

/// Reads a list from the port, or else from the attribute that older opsets use. It is empty if both are
/// absent.
Integers listFrom(const NodeContext& context, int port, std::string_view attribute);

/// The input's axis for each axis of a Transpose's result.
Integers permutationOf(const NodeContext& context);

/// Returns 0, 1, …, `count` − 1.
Integers firstAxes(std::size_t count);

/// Applies resolveAxis() to each listed axis, keeping their order. Throws if an axis is listed twice.
std::vector<int> resolveAxes(const Integers& listed, int rank);

/// The one number on a Setting port.
double numberAt(const NodeContext& context, int port);
std::int64_t integerAt(const NodeContext& context, int port);

/// Throws unless the port is absent or holds one number.
void requireSingle(const NodeContext& context, int port);

/// Throws unless the port is absent or could have this shape. An unknown Dim stands for any size.
void requireShape(const NodeContext& context, int port, const Shape& expected);

/// Throws unless the port is absent or has the element type of the port `model`.
void requireTypeOf(const NodeContext& context, int port, int model);

/// Converts an axis size to an integer. Throws if it is NaN, negative or above `maxElements`.
std::int64_t checkedSize(double size);
Shape checkedShape(const Integers& sizes);
Shape checkedShape(const Shape& sizes);

/// Returns `dim` × `factor` + `offset`. Throws like checkedSize().
Dim resized(const Dim& dim, std::int64_t factor, std::int64_t offset = 0);

/// Counts a negative index from the end. Throws when it is out of range.
std::int64_t resolveIndex(std::int64_t index, std::int64_t length);

/// A shape rule that requires input 0 to be a float, and gives the output the same type.
Types sameFloats(const NodeContext& context);

} // namespace ty::ops
