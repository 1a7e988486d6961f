#pragma once

#include "engine/shrink/jobs.h"
#include "widgets/common/offer_bar.h"
#include "widgets/document/document.h"

namespace ty::ui {

/// Puts a candidate in the place of the document's model, and is the bar that leads back. However many are
/// shown in turn, they take one undo step. Any other edit keeps the one that is shown.
class CandidatePreview : public OfferBar {
    Q_OBJECT

public:
    explicit CandidatePreview(Document& document);

    /// Throws Error while the graph is locked.
    void present(const Candidate& candidate);

    /// Does nothing unless a candidate is being shown.
    void goBack();

    bool isShowing() const { return isShowing_; }

signals:
    /// The canvas has another model, which wants framing.
    void switched();

private:
    void end();

    Document& document_;
    bool isShowing_ = false;
};

} // namespace ty::ui
