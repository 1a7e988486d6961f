#pragma once

#include "engine/core/os/files.h"

#include <QStringList>

class QWidget;

namespace ty::app {

Path toPath(const QString& path);

/// Where the last file was chosen or opened, for the next dialog to start in.
QString lastFolder();
void rememberFolderOf(const QString& file);

/// A filter has the form "NumPy array (*.npy)". These functions return an empty string when cancelled.
QString chooseFileToOpen(QWidget& window, const QString& title, const QStringList& filters);
QString chooseFolder(QWidget& window, const QString& title);

/// A name without one of the filters' extensions gets that of the chosen filter.
QString chooseFileToSave(QWidget& window, const QString& title, const QStringList& filters,
                         const QString& suggestedStem);

/// Asks a plain-text question in a modal dialog. `verb` labels the OK button, and Cancel is the default.
bool confirm(QWidget& window, const QString& title, const QString& text, const QString& verb);

/// Shows plain text that can be copied, and does not wait. The details scroll, so they may be long.
void report(QWidget& window, const QString& headline, const QString& text, const QString& details = {});

} // namespace ty::app
