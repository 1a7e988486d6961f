#pragma once

#include "engine/core/os/files.h"

#include <QStringList>

class QWidget;

namespace ty::app {

Path toPath(const QString& path);

/// Where the last file was chosen or opened, for the next dialog to start in.
QString lastFolder();
void rememberFolderOf(const QString& file);

/// Each filter is such as "NumPy array (*.npy)". Empty when cancelled.
QString chooseFileToOpen(QWidget& window, const QString& title, const QStringList& filters);
QString chooseFolder(QWidget& window, const QString& title);

/// A name without one of the filters' extensions gets that of the chosen filter.
QString chooseFileToSave(QWidget& window, const QString& title, const QStringList& filters,
                         const QString& suggestedStem);

/// `purpose` starts the title, as "Train on" does.
QString chooseDataSet(QWidget& window, const QString& purpose, bool isFolder);

/// Of the data set that comes with the program.
QString samplePath();

/// Waits for the answer to plain text. Enter cancels.
bool confirm(QWidget& window, const QString& title, const QString& text, const QString& verb);

/// Shows plain text that can be copied, and does not wait. The details scroll, so they may be long.
void report(QWidget& window, const QString& headline, const QString& text, const QString& details = {});

} // namespace ty::app
