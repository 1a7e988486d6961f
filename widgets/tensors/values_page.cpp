#include "widgets/tensors/values_page.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/text_field.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/tensor_index.h"
#include "widgets/tensors/values_table.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QLabel>
#include <QTableView>

namespace ty::ui {
namespace {

int columnWidthFor(ElementType element) {
    if (bytesOf(element) > sizeof(float))
        return 176;
    return isInteger(element) && bytesOf(element) < sizeof(float) ? 56 : 112;
}

/// Formats the values as tab-separated rows, for pasting into a spreadsheet.
QString tabSeparated(const Tensor& values, std::int64_t columns) {
    std::string text;
    for (std::int64_t at = 0; at < values.size(); ++at)
        text.append(at == 0 ? "" : at % columns == 0 ? "\n" : "\t").append(formatElement(values, at));
    return toQt(text);
}

} // namespace

ValuesPage::ValuesPage()
    : TensorPage("Values"),
      model_(new ValuesModel(this)),
      table_(new ValuesTable(*model_)),
      controls_(new QWidget),
      index_(new TextField),
      editHint_(makeSmallLabel("editHint")) {
    index_->setObjectName("goToIndex");
    index_->setAccessibleName("Go to index");
    index_->setToolTip("An index for each axis, or one that counts through all. −1 is the last.");
    index_->setFont(uiFont(12));
    index_->setFixedHeight(22);
    index_->setMaximumWidth(190);
    editHint_->setText("Double-click a value to edit it");
    editHint_->setAlignment(Qt::AlignRight);
    auto* row = new QHBoxLayout(controls_);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(index_, 1);
    row->addStretch();
    row->addWidget(editHint_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->addWidget(table_);

    addAction("Copy the selected cells\tCtrl+C", this, &ValuesPage::startCopying);
    connect(table_, &ValuesTable::copyWanted, this, &ValuesPage::startCopying);
    connect(table_, &ValuesTable::scrolled, this, &TensorPage::wantedChanged);
    connect(model_, &ValuesModel::typed, this, &ValuesPage::typed);
    connect(index_, &QLineEdit::returnPressed, this, &ValuesPage::goToTypedIndex);
}

bool ValuesPage::needsControls() const {
    constexpr std::int64_t fewEnoughToSee = 32;
    return facts().stored || elementCount(facts().extents) > fewEnoughToSee;
}

void ValuesPage::applyFacts(bool keepsViewState) {
    const CellRange before = table_->cellsInView();
    QHeaderView& header = *table_->view().horizontalHeader();
    if (!keepsViewState)
        table_->view().reset();
    model_->setFacts(facts());
    if (header.defaultSectionSize() != columnWidthFor(facts().element))
        header.setDefaultSectionSize(columnWidthFor(facts().element));
    header.setStretchLastSection(facts().element == ElementType::String);
    editHint_->setVisible(facts().stored.has_value());
    index_->setPlaceholderText("Go to " + formatIndex(facts().extents, 0));
    table_->view().doItemsLayout();
    table_->scrollTo(keepsViewState ? TableCell{before.firstRow, before.firstColumn} : TableCell());
}

/// The requested range extends well beyond the view and moves in strides, so most scrolling needs no new
/// digest.
DigestWindow ValuesPage::wanted() const {
    constexpr std::int64_t rowStride = 32;
    constexpr std::int64_t columnStride = 16;
    if (copying_)
        return {.page = model_->pageFor(*copying_)};
    const auto startBefore = [](std::int64_t first, std::int64_t stride) {
        return std::max<std::int64_t>(0, first / stride - 1) * stride;
    };
    const CellRange seen = table_->cellsInView();
    return {.page = model_->pageFor(
                {startBefore(seen.firstRow, rowStride), startBefore(seen.firstColumn, columnStride),
                 (seen.rows / rowStride + 4) * rowStride, (seen.columns / columnStride + 4) * columnStride})};
}

bool ValuesPage::canUse(const TensorDigest& digest) const { return digest.page.size() > 0; }

void ValuesPage::digestChanged() {
    const TensorDigest* shown = digest();
    if (shown && copying_ && shown->pageRange == model_->pageFor(*copying_)) {
        QGuiApplication::clipboard()->setText(tabSeparated(shown->page, copying_->columns));
        copying_.reset();
        emit wantedChanged();
    } else {
        model_->setPage(shown);
    }
    if (!shown)
        copying_.reset();
}

void ValuesPage::reveal(std::int64_t offset) {
    table_->goTo({offset / model_->end().column, offset % model_->end().column});
    table_->view().setFocus();
}

void ValuesPage::goToTypedIndex() {
    try {
        reveal(parseIndex(facts().extents, index_->text()));
        index_->setModified(false);
        emit refused({});
    } catch (const Error& error) {
        emit refused(toQt(error.what()));
    }
}

void ValuesPage::startCopying() {
    const CellRange cells = table_->selectedCells();
    if (cells.rows == 0) {
        emit refused("Select some cells to copy first.");
    } else if (cells.rows * cells.columns > DigestWindow::maxPageCells) {
        emit refused(toQt(std::format("At most {} can be copied. Save… writes all of the tensor.",
                                      formatCount(DigestWindow::maxPageCells, "cell"))));
    } else {
        copying_ = cells;
        emit refused({});
        emit wantedChanged();
    }
}

} // namespace ty::ui
