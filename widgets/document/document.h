#pragma once

#include "engine/analysis/analysis.h"
#include "widgets/document/patch.h"
#include "widgets/document/size_follower.h"

#include <QObject>
#include <QUndoStack>

namespace ty::ui {

struct Selection {
    std::set<NodeId> nodes;
    std::optional<InputRef> wire;
    std::optional<NoteId> note;

    bool isEmpty() const { return nodes.empty() && !wire && !note; }
    std::optional<NodeId> soleNode() const {
        return nodes.size() == 1 ? std::optional(*nodes.begin()) : std::nullopt;
    }
    bool operator==(const Selection&) const = default;
};

enum class Change : std::uint8_t {
    Moved,    ///< Only positions or notes.
    Edited,   ///< The graph, and with it the analysis.
    Replaced, ///< Another model altogether: ids mean nothing any more.
};

/// The open model with its analysis, history and selection. Every view is a projection of it.
class Document : public QObject {
    Q_OBJECT

public:
    const Model& model() const { return model_; }
    const Graph& graph() const { return model_.graph; }
    const Analysis& analysis() const { return analysis_; }
    Position positionOf(NodeId id) const;

    /// Work on all of its nodes takes long enough to be felt, so views put that off until the user rests.
    bool isLarge() const { return graph().size() > 2'000; }

    /// Null for an unknown operator.
    const Operator* operatorOf(NodeId id) const;

    /// The operator must be a known one.
    NodeContext contextOf(NodeId id) const;

    /// Starts afresh, with no history.
    void replace(Model model);
    void replace(Model model, Analysis analysis);

    /// Makes one undoable step of whatever `change` does to a copy of the model, with the same change in a
    /// module's other instances, and with the parameters and constants that then need resizing. No step is
    /// left if it throws or changes nothing.
    void edit(const QString& title, const std::function<void(Model&)>& change);

    /// For edits from a place that has no room for a refusal: an Error becomes refused(). False if one did.
    bool attempt(const std::function<void()>& edits);
    QUndoStack& history() { return history_; }

    /// While training holds the graph, an edit of it throws Error. Nodes can still be moved.
    bool isLocked() const { return isLocked_; }
    void setLocked(bool isLocked);

    /// The title of the edit that changed() last told of, as in "set filters" or "undo set filters".
    const QString& latestChange() const { return latestChange_; }

    /// The constants that had an earlier size of this Input baked in. Those to check are warnings too.
    std::vector<BakedSize> bakedSizesOf(NodeId input) const { return sizes_.findingsFor(graph(), input); }

    /// An edit replaced weights of this node that had been trained or typed, and none has given it new ones.
    bool hasLostWeights(NodeId id) const { return lostWeights_.contains(id); }

    /// The Module or Loop whose body is on the canvas, or topLevel.
    NodeId scope() const { return scope_; }

    /// Coming out of a body selects the node that has it.
    void enter(NodeId scope);

    const Selection& selection() const { return selection_; }
    void select(Selection selection);

signals:
    void changed(ty::ui::Change change);
    void selectionChanged();
    void scopeChanged();
    void lockChanged();

    /// An edit did something that the user may not expect.
    void noticed(const QString& message);
    void refused(const QString& reason);

private:
    class EditCommand;
    void apply(const Patch& patch, const QString& title);
    void addWarnings();
    void announce(const Patch& patch, const QString& title);

    Model model_;
    Analysis analysis_;
    SizeFollower sizes_;
    NodeId scope_ = topLevel;
    Selection selection_;
    QUndoStack history_;
    QString latestChange_;
    bool isLocked_ = false;
    std::set<NodeId> lostWeights_;
};

} // namespace ty::ui
