#pragma once

#include "engine/ir/operator.h"
#include "engine/model/model.h"

namespace ty::ui {

/// A built-in module, whose layers are sized from its input.
struct Block {
    std::string title;
    std::string module; ///< The name that its instances share.
    std::string namePrefix;
    Texts aliases;
    std::string help;
    std::optional<int> rank; ///< The rank of the input that the block expects. Empty for any from 2 on.
    std::function<void(Graph&, NodeId)> createDefaultBody;

    /// Set for a block that does more than pass a wire through itself. It wires and places the new module.
    std::function<void(Model&, NodeId, InputRef wire)> attach;
};

const std::vector<Block>& builtinBlocks();

/// Null unless this entry of the palette is a built-in block.
const Block* blockOf(const Operator& entry);

/// A model that holds the block as one unwired Module, laid out but without weights.
Model fragmentOf(const Block& block);

} // namespace ty::ui
