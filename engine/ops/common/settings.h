#pragma once

#include "engine/ops/common/rules.h"

/// Declaring and reading the small values that steer an operator: on Setting ports, or in attributes.
namespace ty::ops {

AttributeSpec axisAttribute(std::int64_t fallback);

/// The `axis` attribute, as an axis of input 0.
int axisOf(const NodeContext& context);

AttributeSpec listAttribute(std::string name, std::string label, std::string help);
AttributeSpec startingAs(Attribute initial, AttributeSpec spec);

InputPort settingPort(std::string name, std::optional<Tensor> initial = std::nullopt);

/// A port that later opsets have in place of an attribute.
InputPort portFrom(int opset, InputPort port);

/// The list on the port, or else in the attribute that older opsets have for it, or else none.
Integers listFrom(const NodeContext& context, int port, std::string_view attribute);

/// 0, 1, … up to before `count`.
Integers firstAxes(std::size_t count);

/// As axes of a tensor of this rank, in their order. Throws for one that is listed twice.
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

/// Throws unless a tensor could be this long.
std::int64_t checkedSize(double size);
Shape checkedShape(const Integers& sizes);

/// `dim` × `factor` + `offset`, which is unknown for a symbol unless nothing changes.
Dim resized(const Dim& dim, std::int64_t factor, std::int64_t offset = 0);

/// Counts a negative index from the end. Throws when it is out of range.
std::int64_t resolveIndex(std::int64_t index, std::int64_t length);

/// A shape rule: the result has the type of input 0, which is a float.
Types sameFloats(const NodeContext& context);

} // namespace ty::ops
