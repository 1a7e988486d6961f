#pragma once

#include "engine/ir/operator.h"
#include "engine/model/model.h"

namespace ty::ui {

/// A module that comes with the program. Its layers size themselves by its input, whose shape it keeps.
struct Block {
    std::string title;
    std::string module; ///< The name that its instances share.
    std::string namePrefix;
    Texts aliases;
    std::string help;
    int rank = 0; ///< Of the input that it is made for.
    std::function<void(Graph&, NodeId)> createDefaultBody;
};

const std::vector<Block>& builtinBlocks();

/// One unwired Module, laid out, and with no weights yet.
Model fragmentOf(const Block& block);

} // namespace ty::ui
