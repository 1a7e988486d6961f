#pragma once

#include "engine/debug/watch.h"
#include "widgets/document/document.h"

namespace ty::ui {

/// The tensors that stay in view whatever is selected. Deleting a node or a weight removes its pins.
class Pins : public QObject {
    Q_OBJECT

public:
    explicit Pins(const Document& document);

    /// In the order in which they were pinned.
    const std::vector<TensorRef>& all() const { return tensorRefs_; }
    bool contains(const TensorRef& tensorRef) const;
    void setPinned(const TensorRef& tensorRef, bool pinned);

signals:
    void changed();

private:
    std::vector<TensorRef> tensorRefs_;
};

} // namespace ty::ui
