#pragma once

#include "engine/debug/watch.h"
#include "widgets/document/document.h"

namespace ty::ui {

/// The tensors that stay in view whatever is selected. One whose node or weight is deleted goes with it.
class Pins : public QObject {
    Q_OBJECT

public:
    explicit Pins(const Document& document);

    /// In the order in which they were pinned.
    const std::vector<Subject>& all() const { return subjects_; }
    bool contains(const Subject& subject) const;
    void setPinned(const Subject& subject, bool pinned);

signals:
    void changed();

private:
    std::vector<Subject> subjects_;
};

} // namespace ty::ui
