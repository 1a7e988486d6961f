#pragma once

#include "engine/core/error.h"
#include "engine/ir/graph.h"
#include "engine/profile/stream_sizes.h"

/// Gives the open dimensions of a graph's Inputs their sizes.
namespace ty {

/// Something that was chosen on the caller's behalf.
struct Assumption {
    std::string sentence;
    std::string brief; ///< For a badge: "N = 1".
};

using Assumptions = std::vector<Assumption>;

/// Sizes by symbol. An open dimension without a symbol is named after its input and axis, as in image[2].
using DimSizes = std::map<std::string, std::int64_t>;

struct OpenDim {
    std::string name;
    std::int64_t size = 0; ///< The size that is assumed unless the caller gives one.
    NodeId input{};        ///< The first Input that has this dimension.
    std::size_t axis = 0;
};

/// Throws Error, listing the model's inputs, if none has this name.
const Node& inputNamed(const Graph& graph, const std::string& name);

/// The Input must state a shape.
std::string nameOfDim(const Node& input, std::size_t axis);

/// The sizes that these shapes give to the open dimensions of `inputs`.
DimSizes dimsOfShapes(const std::vector<const Node*>& inputs, const InputShapes& shapes);

/// The size that the Input's stored samples have along an axis, or that it gives pictures. Empty for the
/// batch axis, since batches of any size are cut from the samples.
std::optional<std::int64_t> sampledSize(const Node& input, std::size_t axis);

void setInputShape(Graph& graph, NodeId input, const Shape& shape);

/// Sets the dimension in all Inputs. Returns whether any Input has it.
bool setOpenDim(Graph& graph, const std::string& name, std::int64_t size);

/// Returns the names that no input has.
Texts setOpenDims(Graph& graph, const DimSizes& dims);

/// Returns the graph with these dimensions set. Names that it does not have are ignored.
Graph withDims(Graph graph, const DimSizes& dims);

/// Sets the input's dimensions that are named by expressions. Some exporters write inexact expressions, so
/// the tensor's actual size must be applied before any symbol is substituted.
void takeExpressionSizesOf(Graph& graph, NodeId input, const Extents& extents);

/// Fixes the input's shape, and with it the symbols that it shares with other inputs. Throws Error if
/// `extents` does not fit the stated shape.
void takeShapeOf(Graph& graph, NodeId input, const Extents& extents);

/// Lists each open dimension once, with its size in the stored samples, or else a default size. A dimension
/// that is an expression of the others is left out.
std::vector<OpenDim> openDimsOf(const Graph& graph, std::int64_t batch = 1);

struct ClosedDims {
    DimSizes sizes;
    Assumptions notes;
};

/// Gives each dimension that is still open the size that openDimsOf() proposes.
ClosedDims closeOpenDims(Graph& graph, std::int64_t batch);

/// Rethrows an error, adding the assumed sizes that may have caused it and the option that sets them.
[[noreturn]] void rethrowNamingDims(const Error& error, const DimSizes& assumed);

} // namespace ty
