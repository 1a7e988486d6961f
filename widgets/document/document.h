#pragma once

#include "engine/analysis/analysis.h"
#include "engine/prune/cut.h"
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

struct Pruning {
    Graph before;
    std::vector<Cut> cuts;
    Graph after; ///< With those cuts, and nothing else that the edit did.
};

/// Whether an edit is undone by itself, or together with the one before it. An edit after a save is always a
/// step of its own.
enum class UndoStep : std::uint8_t { Own, Previous };

enum class Change : std::uint8_t {
    Moved,    ///< Only positions, bends, notes or the data set changed.
    Edited,   ///< The graph changed, and with it the analysis.
    Replaced, ///< The whole model was replaced, so earlier ids are invalid.
};

/// The open model with its analysis, undo history and selection. Every view observes it.
class Document : public QObject {
    Q_OBJECT

public:
    const Model& model() const { return model_; }
    const Graph& graph() const { return model_.graph; }
    const Analysis& analysis() const { return analysis_; }
    Position positionOf(NodeId id) const;

    /// Whether work on all the nodes causes a noticeable delay. Views then defer it until the user is idle.
    bool isLarge() const { return graph().size() > 2'000; }

    /// Null for an unknown operator.
    const Operator* operatorOf(NodeId id) const;

    /// The operator must be a known one.
    NodeContext contextOf(NodeId id) const;

    /// Replaces the model and clears the undo history.
    void replace(Model model);
    void replace(Model model, Analysis analysis);

    /// Applies `change` to a copy of the model and commits it as one undo step. The step includes the same
    /// change in a module's other instances, and any resizing of parameters and constants. No step is
    /// recorded if `change` throws or changes nothing.
    void edit(const QString& title, const std::function<void(Model&)>& change, UndoStep step = UndoStep::Own);

    /// Puts another model, such as an earlier form of this one, in its place as one undo step. Nothing of it
    /// is resized, and the metadata stay. Throws Error while the graph is locked.
    void restore(const QString& title, const Model& other, UndoStep step = UndoStep::Own);

    /// Runs `edits` for a caller that cannot show errors itself. On an Error, emits refused() and returns
    /// false.
    bool attempt(const std::function<void()>& edits);
    QUndoStack& history() { return history_; }

    /// The graph is locked during training, and editing it throws Error. Nodes can still be moved.
    bool isLocked() const { return isLocked_; }
    void setLocked(bool isLocked);

    /// The title of the edit that changed() last reported, such as "set filters" or "undo set filters".
    const QString& latestChange() const { return latestChange_; }

    /// The constants that had an earlier size of this Input baked in. Those that could not be rewritten also
    /// appear as warnings.
    std::vector<BakedSize> bakedSizesOf(NodeId input) const { return sizes_.findingsFor(graph(), input); }

    /// Whether an edit reset this node's trained or typed weights, and they have not been given new values
    /// since.
    bool hasLostWeights(NodeId id) const { return lostWeights_.contains(id); }

    /// The Module or Loop whose body is on the canvas, or topLevel.
    NodeId scope() const { return scope_; }

    /// Shows this body on the canvas. Leaving a body selects the node that owns it.
    void enter(NodeId scope);

    const Selection& selection() const { return selection_; }
    void select(Selection selection);

signals:
    void changed(ty::ui::Change change);
    void dataChanged();
    /// The user has given an Input samples of its own, and so wants to see those rather than the data set.
    void samplesGiven();
    /// The latest edit removed channels by their weights alone, which data could improve on.
    void pruned(const ty::ui::Pruning& pruning);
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
