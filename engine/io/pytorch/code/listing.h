#pragma once

#include "engine/io/pytorch/code/python/identifiers.h"
#include "engine/io/pytorch/code/python/statement.h"
#include "engine/ir/graph.h"

/// A model as one flat list of statements, before it is divided into classes.
namespace ty::pytorch {

struct Variable {
    std::string hint;               ///< What to call it. Empty if nothing describes it.
    bool isNamed = false;           ///< It keeps that name even where only the next line reads it.
    std::optional<TensorType> type; ///< Empty if only a run tells it, or if it is no tensor or list.
    std::string annotation = "Tensor";
    Exprs guard;         ///< The tests under which it has a value.
    bool isSize = false; ///< It holds the open size that its hint names.
};

/// Elements that follow each other in one of the model's weights.
struct WeightRun {
    std::string weight;
    std::int64_t first = 0;
    std::int64_t count = 0;
    bool operator==(const WeightRun&) const = default;
};

/// An entry of the state dict, and where its values lie in the model's weights.
struct StoredTensor {
    std::string name; ///< Within its member. Empty if the member is the tensor.
    TensorType type;
    std::vector<WeightRun> runs;
    bool isTransposed = false;    ///< The runs make the transpose of this matrix.
    std::optional<Tensor> values; ///< In place of runs, for what is none of the model's weights.
    bool isFrozen = false;        ///< It is a parameter that needs no gradient.
    bool isBuffer = false;
    bool operator==(const StoredTensor&) const = default;
};

/// The tensor as PyTorch holds it.
Tensor valuesOf(const StoredTensor& tensor, const Graph& graph);

/// A layer, parameter or buffer.
struct Member {
    Texts path;
    Expr constructor;
    std::vector<StoredTensor> tensors;

    bool isTensor() const { return tensors.size() == 1 && tensors[0].name.empty(); }
};

struct Listing {
    std::vector<Variable> variables;
    std::vector<Member> members;
    Shape sizes; ///< What each Size stands for. Their symbols are identifiers.
    std::vector<int> inputs;
    Statements statements; ///< They end with the Return.

    std::map<Texts, std::string> classNames;    ///< By scope, where the model names the class.
    std::set<Texts> drawnModules;               ///< The scopes that are Modules on the canvas.
    std::map<std::string, std::string> helpers; ///< The source of each class of layer that PyTorch lacks.
    ModulePaths paths;

    Expr addVariable(Variable variable) {
        variables.push_back(std::move(variable));
        return reference(Expr::Kind::Variable, static_cast<int>(variables.size()) - 1);
    }
};

/// Removes the statements that the Return does not need.
void removeUnusedStatements(Listing& listing);

/// Replaces each Size and Device by reading it off a tensor that its module has at hand.
void resolveSizes(Listing& listing);

} // namespace ty::pytorch
