#include "app/files/dialogs.h"

#include <QAbstractItemView>
#include <QCompleter>
#include <QCoreApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QSettings>
#include <QTimer>

namespace ty::app {
namespace {

constexpr auto folderKey = "lastFolder";

QString extensionOfFilter(const QString& filter) { return filter.section("(*", 1).chopped(1); }

bool mayReplace(QWidget& window, const QString& path) {
    QMessageBox box(QMessageBox::NoIcon, "Tensoryard", QFileInfo(path).fileName() + " exists. Replace it?",
                    QMessageBox::Yes | QMessageBox::No, &window);
    box.setTextFormat(Qt::PlainText);
    box.setDefaultButton(QMessageBox::No);
    return box.exec() == QMessageBox::Yes;
}

/// Strips the spaces, quotes or file:// prefix that a path pasted from a terminal or file manager may have.
QString plainPath(QString typed) {
    typed = typed.trimmed();
    if (typed.size() > 1 && typed.startsWith('\'') && typed.endsWith('\''))
        typed = typed.sliced(1).chopped(1);
    return typed.startsWith("file://") ? QUrl(typed).toLocalFile() : typed;
}

QString chooseExisting(QWidget& window, const QString& title, QFileDialog::FileMode mode,
                       const QStringList& filters) {
    QFileDialog dialog(&window, title, lastFolder());
    dialog.setFileMode(mode);
    dialog.setOption(QFileDialog::ShowDirsOnly, mode == QFileDialog::Directory);
    dialog.setNameFilters(filters);
    // Only Qt's non-native dialog has this field. Once it names a file, its completion popup is hidden,
    // because the popup would swallow the click on Open.
    if (auto* field = dialog.findChild<QLineEdit*>("fileNameEdit")) {
        QObject::connect(field, &QLineEdit::textChanged, &dialog, [field, &dialog](const QString& typed) {
            const QString path = plainPath(typed);
            if (!QFileInfo(dialog.directory(), path).isFile())
                return;
            if (path != typed && !QFileInfo(dialog.directory(), typed).exists())
                field->setText(path);
            if (QCompleter* completer = field->completer())
                QTimer::singleShot(0, completer, [completer] { completer->popup()->hide(); });
        });
    }
    if (dialog.exec() != QDialog::Accepted || dialog.selectedFiles().isEmpty())
        return {};
    rememberFolderOf(dialog.selectedFiles().first());
    return dialog.selectedFiles().first();
}

} // namespace

Path toPath(const QString& path) { return QFileInfo(path).filesystemFilePath(); }

QString lastFolder() { return QSettings().value(folderKey, QDir::currentPath()).toString(); }

void rememberFolderOf(const QString& file) {
    QSettings().setValue(folderKey, QFileInfo(file).absolutePath());
}

QString chooseFileToOpen(QWidget& window, const QString& title, const QStringList& filters) {
    return chooseExisting(window, title, QFileDialog::ExistingFile, filters + QStringList{"All files (*)"});
}

QString chooseFolder(QWidget& window, const QString& title) {
    return chooseExisting(window, title, QFileDialog::Directory, {});
}

QString chooseFileToSave(QWidget& window, const QString& title, const QStringList& filters,
                         const QString& suggestedStem) {
    QFileDialog dialog(&window, title, lastFolder());
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setNameFilters(filters);
    dialog.selectFile(suggestedStem + extensionOfFilter(filters.first()));
    if (dialog.exec() != QDialog::Accepted)
        return {};
    QString path = dialog.selectedFiles().first();
    rememberFolderOf(path);
    // The dialog's own default suffix is not added to a name with a dot in it, such as model-v1.2.
    if (std::ranges::any_of(filters, [&](const QString& filter) {
            return path.endsWith(extensionOfFilter(filter), Qt::CaseInsensitive);
        }))
        return path;
    path += extensionOfFilter(dialog.selectedNameFilter());
    return !QFileInfo::exists(path) || mayReplace(window, path) ? path : QString();
}

bool confirm(QWidget& window, const QString& title, const QString& text, const QString& verb) {
    QMessageBox box(QMessageBox::NoIcon, title, text, QMessageBox::Ok | QMessageBox::Cancel, &window);
    box.setTextFormat(Qt::PlainText);
    box.button(QMessageBox::Ok)->setText(verb);
    box.setDefaultButton(QMessageBox::Cancel);
    return box.exec() == QMessageBox::Ok;
}

void report(QWidget& window, const QString& headline, const QString& text, const QString& details) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, "Tensoryard", (headline + "\n\n" + text).trimmed(),
                                QMessageBox::Ok, &window);
    box->setTextFormat(Qt::PlainText);
    box->setTextInteractionFlags(Qt::TextSelectableByMouse);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setDetailedText(details);
    box->open();
}

} // namespace ty::app
