#pragma once

#include "widgets/tensors/tensor_page.h"

class QLabel;
class QLineEdit;

namespace ty::ui {

class ValuesModel;
class ValuesTable;

/// Shows every element at full precision in a table. The elements of a stored weight can be edited.
class ValuesPage : public TensorPage {
    Q_OBJECT

public:
    ValuesPage();
    QString whyNotShown() const override { return {}; }
    DigestWindow wanted() const override;
    void reveal(std::int64_t offset) override;
    QWidget* controls() const override { return controls_; }
    bool needsControls() const override;

signals:
    void typed(std::int64_t offset, const QString& text);

protected:
    void applyFacts(bool keepsViewState) override;
    bool canUse(const TensorDigest& digest) const override;
    void digestChanged() override;

private:
    void goToTypedIndex();
    void startCopying();

    ValuesModel* model_;
    ValuesTable* table_;
    QWidget* controls_;
    QLineEdit* index_;
    QLabel* editHint_;
    std::optional<CellRange>
        copying_; ///< Cells on their way to the clipboard, since they may be out of view.
};

} // namespace ty::ui
