#pragma once

#include "engine/ir/operator.h"
#include "engine/model/model.h"

namespace ty::ui {

/// A built-in module. Its layers are sized from its input, and its output has the input's shape.
struct Block {
    std::string title;
    std::string module; ///< The name that its instances share.
    std::string namePrefix;
    Texts aliases;
    std::string help;
    int rank = 0; ///< The rank of the input that the block expects.
    std::function<void(Graph&, NodeId)> createDefaultBody;
};

const std::vector<Block>& builtinBlocks();

/// A model that holds the block as one unwired Module, laid out but without weights.
Model fragmentOf(const Block& block);

} // namespace ty::ui
