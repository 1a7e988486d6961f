#include "widgets/study/candidate_preview.h"

#include "engine/model/name_scopes.h"
#include "widgets/common/plain_text.h"

namespace ty::ui {

CandidatePreview::CandidatePreview(Document& document) : document_(document) {
    connect(&document, &Document::changed, this, &CandidatePreview::end);
    // A candidate that was saved is kept.
    connect(&document.history(), &QUndoStack::cleanChanged, this, [this](bool isClean) {
        if (isClean)
            end();
    });
}

void CandidatePreview::present(const Candidate& candidate) {
    Model model{
        .graph = candidate.graph, .metadata = document_.model().metadata, .data = document_.model().data};
    collapseIfImported(model);
    const QString title = toQt(candidate.title);
    document_.restore("show " + title, model, isShowing_ ? UndoStep::Previous : UndoStep::Own);
    isShowing_ = true;
    offer("This is the candidate “" + title + "”, in place of your model.",
          {{"Back to my model", [this] { goBack(); }}, {"Keep this one", [this] { end(); }}});
    emit switched();
}

void CandidatePreview::goBack() {
    if (!isShowing_)
        return;
    if (document_.isLocked())
        return emit document_.refused("The graph is locked until training stops.");
    document_.history().undo();
    emit switched();
}

void CandidatePreview::end() {
    isShowing_ = false;
    hide();
}

} // namespace ty::ui
