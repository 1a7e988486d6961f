#pragma once

#include "engine/anatomy/anatomy.h"
#include "engine/anatomy/flow.h"

/// The steps of anatomyOf(). Each adds the parts that it finds, from the inside out.
namespace ty {

/// Attention, or a feed-forward network, with its projections.
struct Block {
    PartId part = 0;
    NodeId result{};
    Extents weightCounts; ///< Of its projections, sorted.
};

/// Also finds the norms and activations. The blocks are in order of execution.
std::vector<Block> findBlocks(const Flow& flow, Anatomy& anatomy);

/// Layers that follow each other directly.
struct LayerRun {
    NodeId input{};
    NodeId result{};
};

std::vector<LayerRun> findLayers(const Flow& flow, const std::vector<Block>& blocks, Anatomy& anatomy);

/// Finds the embedding, the head and the cache, and gives constants, sizes and masks to the parts that need
/// them. `flow` has all of the model's nodes, and `recognised` is the graph in which the blocks were found.
void findSurroundings(const Flow& flow, const Graph& recognised, const std::vector<LayerRun>& runs,
                      Anatomy& anatomy);

} // namespace ty
