#include "widgets/canvas/size_range_bar.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"

#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

SizeRangeBar::SizeRangeBar(ResultStore& store) : store_(store), range_(makeSmallLabel("sizeRange", "")) {
    setObjectName("sizeRangeBar");
    QToolButton* clear = makeSmallButton("All sizes", "Shows the times of all sizes again");
    clear->setObjectName("allSizes");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(14, 3, 8, 3);
    row->addWidget(range_, 1);
    row->addWidget(clear);
    connect(clear, &QToolButton::clicked, this, [&store] { store.setSizeRange(std::nullopt); });
    connect(&store, &ResultStore::updated, this, &SizeRangeBar::refresh);
    hide();
}

void SizeRangeBar::refresh() {
    const std::optional<SizeRange>& range = store_.sizeRange();
    setVisible(range.has_value());
    if (range)
        range_->setText(toQt(std::format("Only {} · {}", range->title(),
                                         formatCount(store_.live().profile.latency.count, "run"))));
}

} // namespace ty::ui
