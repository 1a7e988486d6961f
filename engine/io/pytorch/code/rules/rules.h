#pragma once

#include "engine/io/pytorch/code/node_writer.h"

/// How each operator is written, a family a file. A rule throws Error for settings under which PyTorch would
/// compute something else.
namespace ty::pytorch {

using Rule = std::function<void(NodeWriter&)>;
using Rules = std::map<OperatorName, Rule>;

void addLayerRules(Rules& rules);
void addWindowRules(Rules& rules);
void addRecurrentRules(Rules& rules);
void addMathsRules(Rules& rules);
void addShapeRules(Rules& rules);
void addIndexRules(Rules& rules);
void addControlRules(Rules& rules);

// These write a node together with others that an exporter spelt out with it. They return whether they did.
bool writesAttention(NodeWriter& product);
bool writesGroupNorm(NodeWriter& norm);

/// The newer exporter swaps the last two axes by merging the others, transposing, and parting them again.
/// Given the last of those nodes, this finds the first.
const Node* mergeBeforeTranspose(const NodeWriter& reshape);

/// The tensor with its axes in this order.
Expr permuted(const Expr& tensor, const Integers& order);

/// A rule that gives the pattern, in which $0, $1, … are the inputs as tensors.
Rule patternRule(std::string_view pattern);

/// Input 0, detached if the node passes no gradient to it.
Expr layerInput(NodeWriter& writer);

/// The bias on a port, or nothing if it is absent or a constant of zeros.
Source biasAt(const NodeWriter& writer, int port);

/// nn.Conv2d for "Conv" and two spatial axes.
Expr spatialLayer(std::string_view stem, std::size_t axes);

/// tensor[:, :, index], with the index on this axis.
Expr indexedAlong(const Expr& tensor, int axis, int rank, const Expr& index);

/// Converts a result that PyTorch gives in another type to the node's own.
Expr inResultType(NodeWriter& writer, const Expr& value, ElementType given);

} // namespace ty::pytorch
