#pragma once

#include "engine/core/random.h"
#include "engine/session/profiler.h"
#include "engine/session/session.h"

namespace ty::test {

/// Builds a graph as the palette would, from names and short text:
///
///     sketch.input("x", "1x3x8x8").add("conv", "Conv", "x", "filters=4; strides=2,2").output("conv");
///
/// A source is a node's path, "path:port", or _ for none. A name with a slash goes into that Module or Loop.
class Sketch {
public:
    Sketch& input(const std::string& name, const std::string& shape, const std::string& type = "f32");
    Sketch& add(const std::string& name, const std::string& op, const std::string& sources,
                const std::string& attributes = {});
    Sketch& bind(const std::string& name, int port, const std::string& literal);
    Sketch& output(const std::string& source);
    Sketch& wire(const std::string& name, int port, const std::string& source);
    Sketch& set(const std::string& name, const std::string& attributes);

    NodeId id(const std::string& name) const { return graph.findNode(name)->id; }

    /// Every diagnostic, a line each.
    std::string problems() const;
    std::string typeOf(const std::string& name) const;

    Graph graph;
};

/// Fresh biases are zero and fresh statistics neutral, which would hide a wrong fusion.
void disturbVectors(Graph& graph, Random& random);

Tensor literal(const std::string& text);
std::string text(const Tensor& tensor);
std::vector<double> valuesOf(const Tensor& tensor);

SessionOptions withInputs(const std::map<std::string, std::string>& literals,
                          BackendKind backend = BackendKind::OneDnn);
std::vector<Tensor> runOnce(const Graph& graph, const SessionOptions& options = {});

/// Asks for the gradients of `objective` with respect to the named inputs and weights, as --grad and --of do.
SessionOptions withGradients(SessionOptions options, const Graph& graph, const std::string& names,
                             const std::string& objective = {});

/// The outputs of one run as literals, separated by " | ". Both back ends must agree on them.
std::string resultsOf(const Graph& graph, SessionOptions options = {});

/// How often the steps that `title` names were called in one run.
std::int64_t callsOf(Session& session, const std::string& title);

/// The largest difference, as a fraction of the largest expected magnitude. Infinite for another type or
/// shape.
double relativeError(const Tensor& actual, const Tensor& expected);

/// The titles of a plan's steps of this kind, separated by "; ".
std::string stepsOfKind(const Session& session, const std::string& kind);

/// Our own kernels need AVX2.
bool hasVectorKernels();

inline ProfileReport profileOf(Session session, std::int64_t runs) {
    return profileSession(session, runs, 0);
}

/// Imports a model from ONNX's text syntax.
Graph importText(const std::string& graph, int opset = defaultOpset);

/// After a save and a load.
Graph reopened(const Graph& graph);

/// A serialised model from ONNX's text syntax for a graph.
std::string onnxFromText(const std::string& graph, int opset = defaultOpset, int irVersion = 10);

} // namespace ty::test
