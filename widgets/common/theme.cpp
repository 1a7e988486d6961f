#include "widgets/common/theme.h"

#include <QApplication>
#include <QPalette>
#include <QWidget>

namespace ty::ui {
namespace {

Theme darkTheme() {
    return {.canvas = 0x16181d,
            .panel = 0x1d2027,
            .control = 0x2a2f3a,
            .field = 0x14161a,
            .line = 0x30353f,
            .strongLine = 0x454c5b,
            .text = 0xe4e7ec,
            .mutedText = 0x9ba3b2,
            .faintText = 0x6c7485,
            .accent = 0x5aa9ff,
            .selection = 0x243850,
            .heat = 0xffb454,
            .good = 0x56d39b,
            .warning = 0xf2c94c,
            .error = 0xff7373,
            .wire = 0x929cb0,
            .isDark = true};
}

Theme lightTheme() {
    return {.canvas = 0xeef0f4,
            .panel = 0xf9fafc,
            .control = 0xffffff,
            .field = 0xffffff,
            .line = 0xd8dce4,
            .strongLine = 0xb4bbc9,
            .text = 0x1c212b,
            .mutedText = 0x576072,
            .faintText = 0x838b9b,
            .accent = 0x1f6fd6,
            .selection = 0xd9e8fc,
            .heat = 0xc46a00,
            .good = 0x178a56,
            .warning = 0x9a7300,
            .error = 0xcf2f2f,
            .wire = 0x6f798d,
            .isDark = false};
}

Theme& currentTheme() {
    static Theme current = darkTheme();
    return current;
}

constexpr auto styleTemplate = R"(
QMainWindow::separator { background: $line; width: 1px; height: 1px; }
QMainWindow::separator:hover { background: $accent; }
QMenuBar { background: $panel; color: $muted; padding: 3px 6px 0 6px; }
QMenuBar::item { padding: 4px 8px; border-radius: 4px; }
QMenuBar::item:selected { background: $selection; color: $text; }
QMenu { background: $panel; border: 1px solid $strong; padding: 4px; }
QMenu::item { padding: 5px 22px 5px 14px; border-radius: 4px; }
QMenu::item:selected { background: $selection; color: $text; }
QMenu::item:disabled { color: $faint; }
QMenu::icon { padding-left: 10px; }
QMenu::separator { height: 1px; background: $line; margin: 4px 6px; }
QToolBar { background: $panel; border: 0; border-bottom: 1px solid $line; padding: 3px 10px 5px 10px; spacing: 2px; }
QToolBar#Dimensions { spacing: 8px; }
QToolBar::separator { width: 1px; background: $strong; margin: 6px 7px; }
QToolButton, QPushButton { background: $control; border: 1px solid $line; border-radius: 5px; }
QToolBar QToolButton { padding: 3px 5px; background: transparent; border-color: transparent; }
QToolBar QToolButton:hover { background: $control; }
QToolBar QToolButton:checked, QToolBar QToolButton:pressed { background: $selection; }
QToolButton[workspace="true"] { background: transparent; color: $muted; border-color: transparent; padding: 2px 7px; }
QToolButton[workspace="true"]:hover { color: $text; }
QToolButton[workspace="true"]:checked { background: $selection; color: $text; }
QToolButton#commandSearch { background: $field; color: $muted; padding: 2px 7px; }
QPushButton { padding: 5px 18px; }
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
QFileDialog { min-width: 760px; min-height: 460px; }
QFileDialog QToolButton { background: $strong; padding: 2px; }
QToolButton:hover, QPushButton:hover { border-color: $strong; }
QToolButton:pressed, QToolButton:checked, QPushButton:pressed { background: $selection; }
QToolButton:focus, QPushButton:focus, QPushButton:default { border-color: $accent; }
QToolButton:disabled { color: $faint; background: transparent; }
QToolButton::menu-indicator { image: none; }
QToolButton#liveRun { background: #2a7a53; border-color: #2a7a53; color: white; min-width: 58px; }
QToolButton#liveRun:hover { background: #31895e; }
QToolButton#liveRun:disabled { background: transparent; border-color: $line; color: $faint; }
QToolButton#phase:checked { border-color: $accent; }
QFrame#breadcrumb { background: $panel; border: 1px solid $line; border-radius: 6px; }
QFrame#breadcrumb QLabel { background: transparent; }
QFrame#pauseBar, QFrame#sizeRangeBar { background: $selection; }
QFrame#offerBar { background: $control; border-bottom: 1px solid $warning; }
QFrame#quickList { background: $panel; border: 1px solid $strong; }
QFrame#startPage { background: $panel; border: 1px solid $strong; border-radius: 10px; }
QFrame#startPage QPushButton { background: transparent; border-color: transparent; padding: 4px 8px; text-align: left; }
QFrame#startPage QPushButton:hover, QFrame#startPage QPushButton:focus { background: $selection; }
QPlainTextEdit { background: $field; border: 1px solid $line; border-radius: 5px; }
QToolButton[small="true"] { padding: 0 4px; }
QProgressBar { background: $field; border: 0; border-radius: 3px; max-height: 6px; }
QProgressBar::chunk { background: $accent; border-radius: 3px; }
QStatusBar { background: $panel; border-top: 1px solid $line; }
QStatusBar::item { border: 0; }
QTabBar { qproperty-drawBase: 0; }
QTabBar::tab { color: $muted; background: transparent; padding: 10px 0 5px 0; margin-right: 20px; border-bottom: 2px solid transparent; }
QTabBar::tab:hover { color: $text; }
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QLineEdit, QComboBox { background: $field; border: 1px solid $line; border-radius: 5px; padding: 2px 7px; }
QLineEdit:focus, QComboBox:focus { border-color: $accent; }
QLineEdit[readOnly="true"] { background: transparent; color: $muted; }
QLineEdit#search, QLineEdit#quickSearch { padding: 5px 7px; }
QLineEdit[heading="true"] { background: transparent; border-color: transparent; padding: 2px 0; }
QLineEdit[heading="true"]:hover { border-color: $line; }
QLineEdit[heading="true"]:focus { background: $field; border-color: $accent; }
QComboBox::drop-down { border: 0; width: 20px; }
QComboBox::down-arrow { image: url(:/icons/chevron.png); width: 10px; height: 10px; }
QComboBox QAbstractItemView { background: $panel; border: 1px solid $strong; }
QCheckBox { padding: 3px 0; }
QCheckBox::indicator, QTreeWidget::indicator { width: 14px; height: 14px; background: $field; border: 1px solid $strong; border-radius: 4px; }
QCheckBox::indicator:checked, QTreeWidget::indicator:checked { background: $accent; border-color: $accent; image: url(:/icons/tick.png); }
QCheckBox::indicator:focus { border-color: $text; }
QAbstractScrollArea { border: 0; }
QAbstractItemView { background: $panel; outline: 0; gridline-color: $line; }
QHeaderView { background: $panel; }
QHeaderView::section, QTableCornerButton::section { background: $panel; color: $muted; border: 0; padding: 4px 6px; }
QHeaderView::up-arrow, QHeaderView::down-arrow { image: none; width: 0; }
QScrollBar { background: transparent; width: 10px; height: 10px; }
QScrollBar::handle { background: $strong; border-radius: 3px; margin: 2px; }
QScrollBar::handle:vertical { min-height: 28px; }
QScrollBar::handle:horizontal { min-width: 28px; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
QToolTip { background: $control; color: $text; border: 1px solid $strong; padding: 4px; }
QLabel[tone="muted"] { color: $muted; }
QLabel[tone="error"] { color: $error; }
QLabel[tone="warning"] { color: $warning; }
QLabel[tone="badge"] { color: $warning; border: 1px solid $strong; border-radius: 8px; padding: 0 7px; }
)";

QString styleSheetOf(const Theme& colours) {
    QString sheet = styleTemplate;
    const std::initializer_list<std::pair<const char*, QColor>> names{
        {"$panel", colours.panel},     {"$control", colours.control},     {"$field", colours.field},
        {"$line", colours.line},       {"$strong", colours.strongLine},   {"$text", colours.text},
        {"$muted", colours.mutedText}, {"$faint", colours.faintText},     {"$accent", colours.accent},
        {"$warning", colours.warning}, {"$selection", colours.selection}, {"$error", colours.error}};
    for (const auto& [name, colour] : names)
        sheet.replace(name, colour.name());
    return sheet;
}

QPalette paletteOf(const Theme& colours) {
    QPalette palette(colours.control, colours.panel);
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText}) {
        palette.setColor(role, colours.text);
        palette.setColor(QPalette::Disabled, role, colours.faintText);
    }
    palette.setColor(QPalette::Base, colours.field);
    palette.setColor(QPalette::AlternateBase, colours.panel);
    palette.setColor(QPalette::Highlight, mix(colours.selection, colours.accent, 0.2));
    palette.setColor(QPalette::PlaceholderText, colours.faintText);
    return palette;
}

} // namespace

QColor Theme::of(Category category) const {
    constexpr std::array<QRgb, 20> hues{0x8f99ad, 0x4f92e8, 0xb487f2, 0x6fa8c9, 0xd4b45a, 0xdf7261, 0x42b4c4,
                                        0x4fb589, 0xd8709f, 0xe0606f, 0xa3ab58, 0xe3a3c4, 0x8f8bf0, 0x6fb35a,
                                        0xc9a88a, 0xc2c47a, 0xc98bd0, 0x62c9b0, 0x7fb4e0, 0xd9925a};
    const QColor hue(hues.at(static_cast<std::size_t>(category)));
    return isDark ? hue : hue.darker(112);
}

Category categoryOf(Role role) {
    using enum Category;
    constexpr std::array categories{Pool, Control, Layers, Library, Combine, Data};
    return categories.at(static_cast<std::size_t>(role));
}

const Theme& theme() { return currentTheme(); }

void applyTheme(bool dark) {
    currentTheme() = dark ? darkTheme() : lightTheme();
    QApplication::setStyle("Fusion");
    QApplication::setFont(uiFont(14));
    QApplication::setPalette(paletteOf(theme()));
    qApp->setStyleSheet(styleSheetOf(theme()));
    for (QWidget* widget : QApplication::allWidgets())
        widget->update();
}

PaperTheme::PaperTheme() : before_(std::exchange(currentTheme(), lightTheme())) {
    currentTheme().canvas = Qt::white;
}

PaperTheme::~PaperTheme() { currentTheme() = before_; }

QFont uiFont(int pixels, QFont::Weight weight) {
    // Fonts are cached because matching an installed font is slow, and copies of a QFont share the match.
    static std::map<std::pair<int, QFont::Weight>, QFont> made;
    const auto [known, isNew] = made.try_emplace({pixels, weight});
    QFont& font = known->second;
    if (isNew) {
        font = QFont(QStringList{"Ubuntu", "Inter", "Noto Sans", "sans-serif"});
        font.setPixelSize(pixels);
        font.setWeight(weight);
        // With only vertical hinting, text keeps its width when the canvas zooms.
        font.setHintingPreference(QFont::PreferVerticalHinting);
        font.setStyleStrategy(QFont::NoSubpixelAntialias);
    }
    return font;
}

QFont monoFont(int pixels) {
    QFont font = uiFont(pixels);
    font.setFamilies({"Source Code Pro", "Noto Sans Mono", "monospace"});
    font.setStyleHint(QFont::Monospace);
    return font;
}

QColor mix(const QColor& from, const QColor& to, double fraction) {
    const auto between = [fraction](int a, int b) { return qRound(a + (b - a) * fraction); };
    return {between(from.red(), to.red()), between(from.green(), to.green()),
            between(from.blue(), to.blue())};
}

} // namespace ty::ui
