#pragma once

#include <QDockWidget>

class QTabBar;

namespace ty::ui {

/// A dock whose title bar is a row of tabs. The space beside them drags it.
class Dock : public QDockWidget {
public:
    /// A tab for each page.
    Dock(const QString& name, const QList<std::pair<QString, QWidget*>>& pages);

    /// Shows one widget for all the tabs. The caller connects that widget to tabs().
    Dock(const QString& name, const QStringList& titles, QWidget* content);

    QTabBar& tabs() const { return *tabs_; }

private:
    QTabBar* tabs_;
};

} // namespace ty::ui
