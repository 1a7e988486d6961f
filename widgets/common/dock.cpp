#include "widgets/common/dock.h"

#include <QHBoxLayout>
#include <QStackedWidget>
#include <QTabBar>

namespace ty::ui {

Dock::Dock(const QString& name, const QStringList& titles, QWidget* content)
    : QDockWidget(name), tabs_(new QTabBar) {
    setObjectName(name);
    // Floating is off: with a custom title bar, a floating dock would have no window frame.
    setFeatures(DockWidgetMovable | DockWidgetClosable);
    tabs_->setExpanding(false);
    tabs_->setUsesScrollButtons(false);
    tabs_->setFocusPolicy(Qt::TabFocus);
    for (const QString& title : titles)
        tabs_->addTab(title);

    auto* titleBar = new QWidget;
    auto* row = new QHBoxLayout(titleBar);
    row->setContentsMargins(14, 0, 0, 0);
    row->addWidget(tabs_);
    row->addStretch();
    setTitleBarWidget(titleBar);
    setWidget(content);
}

Dock::Dock(const QString& name, const QList<std::pair<QString, QWidget*>>& pages)
    : Dock(name, {}, new QStackedWidget) {
    auto* stack = qobject_cast<QStackedWidget*>(widget());
    for (const auto& [title, page] : pages) {
        tabs_->addTab(title);
        stack->addWidget(page);
    }
    connect(tabs_, &QTabBar::currentChanged, stack, &QStackedWidget::setCurrentIndex);
}

} // namespace ty::ui
