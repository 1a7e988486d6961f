#include "widgets/tensors/view_chooser.h"

#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QTabBar>

namespace ty::ui {

ViewChooser::ViewChooser(bool isCompact) {
    const auto choose = [this](int position) {
        if (position >= 0)
            emit chosen(viewKinds.at(position));
    };
    QWidget* control = nullptr;
    if (isCompact) {
        control = list_ = new QComboBox;
        for (const ViewKind view : viewKinds)
            list_->addItem(titleOf(view, false));
        list_->setFixedHeight(22);
        connect(list_, &QComboBox::activated, this, choose);
    } else {
        control = tabs_ = new QTabBar;
        for (const ViewKind view : viewKinds)
            tabs_->addTab(titleOf(view, false));
        tabs_->setExpanding(false);
        tabs_->setUsesScrollButtons(false);
        tabs_->setFocusPolicy(Qt::TabFocus);
        connect(tabs_, &QTabBar::tabBarClicked, this, choose);
        connect(tabs_, &QTabBar::currentChanged, this, choose);
    }
    control->setObjectName("view");
    control->setAccessibleName("View");
    control->setFont(uiFont(12));
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(control);
    showView(ViewKind::Maps, nullptr);
}

void ViewChooser::showView(ViewKind view, const TensorFacts* facts) {
    const bool isWeight = facts && facts->isWeight;
    constexpr auto maps = static_cast<int>(ViewKind::Maps);
    if (list_) {
        list_->setItemText(maps, titleOf(ViewKind::Maps, isWeight));
        list_->setCurrentIndex(static_cast<int>(view));
    } else {
        const QSignalBlocker quiet(tabs_);
        for (const ViewKind each : viewKinds)
            tabs_->setTabVisible(static_cast<int>(each),
                                 each == view || (facts ? isOffered(each, *facts) : each < ViewKind::Sound));
        tabs_->setTabText(maps, titleOf(ViewKind::Maps, isWeight));
        tabs_->setCurrentIndex(static_cast<int>(view));
    }
}

} // namespace ty::ui
