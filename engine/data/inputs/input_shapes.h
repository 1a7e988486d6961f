#pragma once

#include "engine/core/error.h"
#include "engine/ir/graph.h"

/// Gives the open dimensions of a graph's Inputs their sizes.
namespace ty {

/// Something that was chosen on the caller's behalf.
struct Assumption {
    std::string sentence;
    std::string brief; ///< For a badge: "N = 1".
};

using Assumptions = std::vector<Assumption>;

/// By symbol. An open dimension without one is called after its input and axis, as in image[2].
using DimSizes = std::map<std::string, std::int64_t>;

struct OpenDim {
    std::string name;
    std::int64_t size = 0; ///< What it is taken as, unless the caller says.
    NodeId input{};        ///< Where it is first met.
    std::size_t axis = 0;
};

/// Throws Error, listing the names that there are.
const Node& inputNamed(const Graph& graph, const std::string& name);

/// The Input must state a shape.
std::string nameOfDim(const Node& input, std::size_t axis);

/// What its stored samples say of an axis. A batch is cut from them, so they say nothing of that.
std::optional<std::int64_t> sampledSize(const Node& input, std::size_t axis);

void setInputShape(Graph& graph, NodeId input, const Shape& shape);

/// In all inputs. Returns whether any has that dimension.
bool setOpenDim(Graph& graph, const std::string& name, std::int64_t size);

/// Returns the names that no input has.
Texts setOpenDims(Graph& graph, const DimSizes& dims);

/// With those of these dimensions that it has.
Graph withDims(Graph graph, const DimSizes& dims);

/// Sets the input's dimensions that are named by expressions. Exporters name some loosely, so a tensor's own
/// size must count before the symbols do.
void takeExpressionSizesOf(Graph& graph, NodeId input, const Extents& extents);

/// Fixes the input's shape, and with it the symbols that it shares with others. Throws Error if they differ.
void takeShapeOf(Graph& graph, NodeId input, const Extents& extents);

/// Each once, with the size that stored samples have there, or else a customary one. One that follows from
/// the others is left out.
std::vector<OpenDim> openDimsOf(const Graph& graph, std::int64_t batch = 1);

struct ClosedDims {
    DimSizes sizes;
    Assumptions notes;
};

/// Gives each dimension that is still open that size.
ClosedDims closeOpenDims(Graph& graph, std::int64_t batch);

/// Throws an error again, with the sizes that may be its cause and the option that sets them.
[[noreturn]] void rethrowNamingDims(const Error& error, const DimSizes& assumed);

} // namespace ty
