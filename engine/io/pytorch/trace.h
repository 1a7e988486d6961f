#pragma once

#include "engine/ir/graph.h"
#include "engine/model/metadata.h"

/// Reads the trace that torch.onnx.export records in the metadata of the graph and its nodes.
namespace ty {

/// One operator call of the traced program. It may have been exported as several nodes.
struct TracedCall {
    std::string name; ///< The name of its result: "linear_2".
    std::string op;   ///< "linear"
    Texts arguments;  ///< As Python prints them: "%p_weight", "[%a, %b]", "None" or "0.1".
    std::string keywords;

    /// Empty for an omitted argument.
    std::string argument(std::size_t index) const { return index < arguments.size() ? arguments[index] : ""; }

    /// The values that its arguments name, without their percent signs.
    Texts valuesRead() const;
};

/// The items of "[a, [b, c]]", or of the same in parentheses.
Texts itemsOfPythonList(std::string_view list);

/// Returns "view" for "view_12", since traced values are named after the operators that produce them.
std::string operatorOfValue(const std::string& value);

class PyTorchTrace {
public:
    explicit PyTorchTrace(const Metadata& metadata);

    /// Whether the model has a trace. Only the exporter that is built on torch.export records one.
    bool exists() const { return !results_.empty(); }

    /// The names of the PyTorch module's parameters, in its order.
    const Texts& parameters() const { return parameters_; }
    bool isParameter(const std::string& name) const { return stored_.contains(name) && stored_.at(name); }

    /// Whether the module holds a tensor of this name, be it a parameter or a buffer.
    bool isStored(const std::string& name) const { return stored_.contains(name); }

    /// The module's name for a traced value: "fc.weight" for "p_fc_weight". Empty for any other value.
    std::string storedAs(const std::string& value) const;

    /// The values that the program returns.
    const Texts& results() const { return results_; }

    /// The call that the node was exported from, or an empty call if none is recorded.
    TracedCall callOf(const Node& node) const;

    /// The name of the module that made the node's call.
    std::string moduleOf(const Node& node) const;

    /// The values from which the exporter's constant folding computed an initializer.
    Texts foldedFrom(const std::string& weight) const;

private:
    std::string propertyOf(const Node& node, std::string_view key) const;

    const Metadata& metadata_;
    Texts parameters_;
    Texts results_;
    std::map<std::string, bool> stored_; ///< Whether each is a parameter.
    std::map<std::string, std::string> storedAs_;
};

} // namespace ty
