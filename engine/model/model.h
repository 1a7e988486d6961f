#pragma once

#include "engine/ir/graph.h"
#include "engine/model/data_reference.h"
#include "engine/model/metadata.h"

namespace ty {

/// A node's or note's top left corner on the canvas.
struct Position {
    int x = 0;
    int y = 0;
    bool operator==(const Position&) const = default;
};

using Positions = std::map<NodeId, Position>;

enum class NoteId : std::uint32_t {};

struct FrameSize {
    int width = 0;
    int height = 0;
    bool operator==(const FrameSize&) const = default;
};

/// Plain text on the canvas.
struct Note {
    std::string text;
    Position position;
    NodeId parent = topLevel;
    std::optional<FrameSize> frame; ///< If set, the note is a frame behind nodes, and the text is its title.
    bool operator==(const Note&) const = default;
};

/// The waypoints of each wire, in order, by the input port at which the wire ends.
using Bends = std::map<InputRef, std::vector<Position>>;

/// What a file holds: the graph, and beside it how it is drawn. An import has no positions.
struct Model {
    Graph graph;
    Positions positions;
    std::map<NoteId, Note> notes;
    Metadata metadata;
    Bends bends;
    DataReference data;
    bool operator==(const Model&) const = default;
};

} // namespace ty
