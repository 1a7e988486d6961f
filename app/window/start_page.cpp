#include "app/window/start_page.h"

#include "app/files/document_files.h"
#include "app/files/examples.h"
#include "widgets/common/icons.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCheckBox>
#include <QFileInfo>
#include <QKeyEvent>
#include <QLabel>
#include <QPushButton>
#include <QSettings>

namespace ty::app {
namespace {

constexpr auto startPageKey = "window/startPage";
constexpr int shownRecentFiles = 6;
constexpr int fileNameWidth = 180;

QLabel* makeSectionTitle(const QString& text) {
    QLabel* title = ui::makeLabel(text.toUpper(), "muted");
    title->setFont(ui::uiFont(11, QFont::Medium));
    title->setContentsMargins(9, 10, 0, 4);
    return title;
}

} // namespace

void StartPage::open(QWidget& over, DocumentFiles& files) {
    for (QFrame* earlier : over.findChildren<QFrame*>("startPage"))
        dynamic_cast<StartPage&>(*earlier).dismiss();
    auto* page = new StartPage(over, files);
    page->centre();
    page->show();
    page->setFocus();
}

bool StartPage::isWantedAtStart() { return QSettings().value(startPageKey, true).toBool(); }

StartPage::StartPage(QWidget& over, DocumentFiles& files)
    : QFrame(&over), files_(files), focusBefore_(over.focusWidget()) {
    setObjectName("startPage");
    setAccessibleName("Start page");
    setFocusPolicy(Qt::ClickFocus);

    auto* logo = new QLabel;
    logo->setPixmap(QIcon(":/icons/tensoryard.png").pixmap({28, 28}, devicePixelRatio()));
    QLabel* name = ui::makeLabel("Tensoryard");
    name->setFont(ui::uiFont(20, QFont::Medium));
    auto* heading = new QHBoxLayout;
    heading->setContentsMargins(8, 0, 8, 0);
    heading->setSpacing(10);
    heading->addWidget(logo);
    heading->addWidget(name, 1);
    heading->addWidget(ui::makeLabel("Esc closes", "muted"));

    auto* columns = new QHBoxLayout;
    columns->addLayout(makeFileColumn());
    columns->addSpacing(14);
    columns->addLayout(makeExampleColumn());

    auto* atStart = new QCheckBox("Show this at start");
    atStart->setChecked(isWantedAtStart());
    connect(atStart, &QCheckBox::toggled, this, [](bool on) { QSettings().setValue(startPageKey, on); });
    auto* footer = new QHBoxLayout;
    footer->setContentsMargins(8, 8, 8, 0);
    footer->addWidget(atStart, 1);
    footer->addWidget(ui::makeLabel("Tab adds a node. F1 lists the keys.", "muted"));

    auto* page = new QVBoxLayout(this);
    page->setContentsMargins(14, 16, 14, 12);
    page->setSpacing(0);
    page->addLayout(heading);
    page->addLayout(columns);
    page->addLayout(footer);

    connect(&files, &DocumentFiles::renamed, this, &StartPage::dismiss);
    qApp->installEventFilter(this);
}

QVBoxLayout* StartPage::makeFileColumn() {
    auto* column = new QVBoxLayout;
    column->addWidget(makeSectionTitle("Begin"));
    column->addWidget(makeEntry("new", "New model", [&files = files_] { files.startNew(); }));
    column->addWidget(
        makeEntry("open", "Open a document or ONNX…", [&files = files_] { files.chooseAndOpen(); }));
    column->addWidget(makeSectionTitle("Recent"));
    const QStringList recent = DocumentFiles::recentFiles().mid(0, shownRecentFiles);
    for (const QString& path : recent) {
        QString name = fontMetrics().elidedText(QFileInfo(path).fileName(), Qt::ElideMiddle, fileNameWidth);
        QWidget* entry =
            makeEntry("arrange", name.replace("&", "&&"), [&files = files_, path] { files.open(path); });
        entry->setToolTip(ui::plainToolTip(path));
        column->addWidget(entry);
    }
    if (recent.isEmpty()) {
        QLabel* none = ui::makeLabel("Nothing yet", "muted");
        none->setContentsMargins(9, 4, 0, 0);
        column->addWidget(none);
    }
    column->addStretch();
    return column;
}

QVBoxLayout* StartPage::makeExampleColumn() {
    auto* column = new QVBoxLayout;
    column->addWidget(makeSectionTitle("Examples"));
    for (const Example& example : examples)
        column->addWidget(makeEntry(example.icon, QString(example.title).remove('&'),
                                    [&files = files_, &example] { files.openExample(example.file); }));
    column->addStretch();
    return column;
}

QWidget* StartPage::makeEntry(const QString& icon, const QString& text, const std::function<void()>& take) {
    auto* button = new QPushButton(ui::icon(icon), " " + text);
    button->setAccessibleName(text);
    button->setAutoDefault(true); // Enter presses it.
    // The connection is queued because `take` may open a dialog, during which this page is deleted.
    connect(button, &QPushButton::clicked, &files_, take, Qt::QueuedConnection);
    connect(button, &QPushButton::clicked, this, &StartPage::dismiss);
    return button;
}

bool StartPage::takesKey(const QKeyEvent& event) const {
    switch (event.key()) {
    case Qt::Key_Up:
    case Qt::Key_Down:
    case Qt::Key_Shift:
    case Qt::Key_Control:
    case Qt::Key_Alt: return true;
    case Qt::Key_Tab:
    case Qt::Key_Backtab:
    case Qt::Key_Return:
    case Qt::Key_Enter:
    case Qt::Key_Space: return isAncestorOf(QApplication::focusWidget()) && !hasFocus();
    default: return false;
    }
}

bool StartPage::eventFilter(QObject* watched, QEvent* event) {
    const auto* widget = qobject_cast<QWidget*>(watched);
    if (!widget || widget->window() != window())
        return false;
    if (event->type() == QEvent::Resize && widget == parentWidget()) {
        centre();
    } else if (event->type() == QEvent::MouseButtonPress) {
        if (!rect().contains(mapFromGlobal(dynamic_cast<QMouseEvent&>(*event).globalPosition().toPoint())))
            dismiss();
    } else if (event->type() == QEvent::ShortcutOverride) {
        // ShortcutOverride precedes each key press, so closing here lets the key reach the previously focused
        // widget.
        if (!takesKey(dynamic_cast<QKeyEvent&>(*event)))
            dismiss();
    } else if (event->type() == QEvent::KeyPress && widget == this) {
        const int key = dynamic_cast<QKeyEvent&>(*event).key();
        if (key == Qt::Key_Up || key == Qt::Key_Down)
            findChild<QPushButton*>()->setFocus();
        return true;
    }
    return false;
}

void StartPage::centre() {
    adjustSize();
    const QPoint middle = parentWidget()->rect().center() - rect().center();
    move(std::max(middle.x(), 0), std::max(middle.y(), 0));
}

void StartPage::dismiss() {
    qApp->removeEventFilter(this);
    if (focusBefore_ && isAncestorOf(window()->focusWidget()))
        focusBefore_->setFocus();
    hide();
    deleteLater();
}

} // namespace ty::app
