#include "engine/core/random.h"
#include "engine/text/chat_template.h"
#include "engine/text/jinja/bounds.h"
#include "tests/support/suite.h"

namespace ty::test {

/// The expected texts are those of Hugging Face's transformers.
class ChatTemplateTest : public QObject {
    Q_OBJECT

    struct Case {
        std::string source;
        std::string expected;
    };

    static constexpr const char* chat = R"({% macro turn(role, text='') %}
<{{ role | upper }}>{{ text | trim }}
{%- endmacro %}
{% set state = namespace(asked=0) %}
{{ bos_token }}
{% for message in messages if message.role != 'system' %}
    {% if message['role'] == 'user' %}
        {% set state.asked = state.asked + 1 %}
    {% endif %}
    {{- turn(message.role, text=message.content.split('</think>')[-1]) ~ ('' if loop.last else ';') }}
{% endfor %}
{% if add_generation_prompt and tools is none %}{{ turn('bot') }}{{ state.asked }}{% endif %}
)";

    static std::string rendered(const std::string& source) {
        const std::vector<ChatMessage> messages{
            {"system", "Be brief."}, {"user", " {{ 1 }} "}, {"assistant", "a</think>é"}};
        return ChatTemplate(source).render(messages, {{"bos_token", "<s>"}});
    }

    static std::string repeated(std::string_view text, std::size_t count) {
        std::string whole;
        for (std::size_t i = 0; i < count; ++i)
            whole += text;
        return whole;
    }

    static void checkTexts(std::initializer_list<Case> cases) {
        for (const Case& one : cases)
            QCOMPARE(rendered(one.source), one.expected);
    }

    static void checkErrors(std::initializer_list<Case> cases) {
        for (const Case& one : cases)
            TY_FAILS_WITH(rendered(one.source), one.expected);
    }

private slots:
    void rendersAChatAndKeepsMessagesAsText() {
        checkTexts({{chat, "<s>\n<USER>{{ 1 }};\n<ASSISTANT>é\n<BOT>1"}});
    }

    void controlsWhiteSpace() {
        checkTexts({
            {"a\n  {% if true %}\n b\n  {% endif %}\nc\n", "a\n b\nc"},
            {"a \n {{- 1 -}} \n b", "a1b"},
            {"  {%+ if true +%}\n{% endif %}", "  \n"},
            {"a\r\n {# {{ #}\r\nb {#- c -#} d", "a\nbd"},
            {"  {{ '}}' }}\n{{ {'a': {'b': 1}} }}", "  }}\n{'a': {'b': 1}}"},
        });
    }

    void calculatesAsPythonDoes() {
        checkTexts({
            {"{{ -7 // 2 }} {{ -7 % 2 }} {{ 1 + 2 * 3 }} {{ 'ab' * 2 ~ 1 }}", "-4 1 7 abab1"},
            {"{{ 1 < 2 < 2 }} {{ 0 or 'x' }} {{ true == 1 }} {{ 'a' not in ['a'] }}", "False x True False"},
            {"{{ [none, (1,), \"it's\", '\\u00a0\\n'] }}", "[None, (1,), \"it's\", '\\xa0\\n']"},
            {"{{ 'aé😀' | length }} {{ 'aé😀'[::-1] }} {{ 'aé😀'[-2] }} {{ [1, 2, 3][-9::2] }}",
             "3 😀éa é [1, 3]"},
            {"{{ '\\u3000a\\x1c'.strip() }} {{ 'éaé'.lstrip('é') }} {{ 'ß' | upper }}", "a aé SS"},
            {"{{ ' a b c'.split(none, 1) }} {{ 'aaa'.replace('a', 'b', 2) }}", "['a', 'b c'] bba"},
            {"{{ x }}{{ x | length }} {{ x is defined }} {{ x | default(2) }}{{ messages[9] }}", "0 False 2"},
        });
    }

    void appliesFilters() {
        checkTexts({
            {"{{ messages | rejectattr('role', 'eq', 'user') | map(attribute='role') | join('+') }}",
             "system+assistant"},
            {"{{ ['b', 'A', 'a'] | unique | sort }} {{ {'b': 1, 'a': 2} | dictsort | first }}",
             "['A', 'b'] ('a', 2)"},
            {"{{ {'a': ['<é\\n', none], 1: true} | tojson }}", R"({"a": ["<é\n", null], "1": true})"},
            {"{{ ['😀', {}] | tojson(indent=1, ensure_ascii=true) }}", "[\n \"\\ud83d\\ude00\",\n {}\n]"},
            {"{{ strftime_now('%d %b %Y') | length }}", "11"},
        });
    }

    void runsLoopsAndScopes() {
        checkTexts({
            {"{% set a = 1 %}{% for i in 'xy' %}{{ a }}{% set a = 2 %}{% endfor %}{{ a }}", "111"},
            {"{% for k, v in {'a': 1, 'b': 2}.items() %}{{ k ~ v ~ loop.revindex }}{% endfor %}", "a12b21"},
            {"{% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 4 %}{% break %}{% endif %}"
             "{{ i }}{% endfor %}",
             "024"},
            {"{% for i in [1] if i > 1 %}a{% else %}b{% endfor %}", "b"},
            {"{% set n = namespace(on=true) %}{% for i in 'ab' if n.on %}{{ i }}{% set n.on = false %}"
             "{% endfor %}",
             "a"},
            {"{% set a %}x{{ 1 }}{% endset %}{% generation %}{{ a * 2 }}{% endgeneration %}", "x1x1"},
            {"{% for i in 'a' %}[{{ bos_token }}]{% endfor %}{% set bos_token = 1 %}", "[]"},
            {"{% set n = namespace() %}{% set n.me = [n] %}{{ n.me[0] == n }}", "True"},
        });
    }

    void reportsErrorsWithTheirLine() {
        TY_FAILS_WITH(ChatTemplate("\n\n{{ 1 + }}"), "line 3: expected a value, got '}}'");
        TY_FAILS_WITH(ChatTemplate("{% if a %}"), "expected 'endif'");
        TY_FAILS_WITH(ChatTemplate("{% break %}"), "not directly in a loop");
        TY_FAILS_WITH(ChatTemplate("\xFF"), "not valid UTF-8");
        TY_FAILS_WITH(ChatTemplate("").render(std::vector<ChatMessage>{{"user", "\xC3"}}, {}),
                      "not valid UTF-8");
        checkErrors({
            {"\n{{ raise_exception('Roles must alternate') }}", "line 2: Roles must alternate"},
            {"{{ a.b }}", "'a' is undefined"},
            {"{{ messages.append(1) }}", "'append' is undefined"},
            {"{{ 1 // 0 }}", "division by zero"},
        });
    }

    void refusesByName() {
        TY_FAILS_WITH(ChatTemplate("{% include 'a' %}"), "the tag 'include' is not supported");
        TY_FAILS_WITH(ChatTemplate("{{ a | wordwrap }}"), "the filter 'wordwrap' is not supported");
        TY_FAILS_WITH(ChatTemplate("{{ a is sameas b }}"), "the test 'sameas' is not supported");
        TY_FAILS_WITH(ChatTemplate("{{ 1.5 }}"), "the number '1.5' is not supported");
        TY_FAILS_WITH(ChatTemplate("{{ 1 / 2 }}"), "the operator '/' is not supported");
        checkTexts({{"{% if tools %}{{ tools | safe }}{% endif %}a", "a"}});
        checkErrors({
            {"{% if messages %}{{ messages | safe }}{% endif %}", "the filter 'safe' is not supported"},
            {"{{ 'a'.zfill(2) }}", "the method 'zfill' of a string is not supported"},
            {"{{ ''.__class__ }}", "the attribute '__class__'"},
            {"{{ 9223372036854775807 + 1 }}", "more than 64 bits"},
            {"{{ (-9223372036854775807 - 1) // -1 }}", "more than 64 bits"},
        });
    }

    void limitsTheSource() {
        checkErrors({
            {repeated("a", jinja::maxSourceBytes + 1), "the template is longer than"},
            {"{{ " + repeated("a", jinja::maxNameBytes + 1) + " }}", "a name or number is longer than"},
        });
        for (const char* opening : {"(", "[", "-", "not ", "f(", "a[", "1 if 1 else ", "a is eq ["})
            TY_FAILS_WITH(ChatTemplate("{{ " + repeated(opening, 1000) + " }}"), "nests more than 64 deep");
        TY_FAILS_WITH(ChatTemplate("{{ " + repeated("{1:", 1000) + repeated("}", 1002)),
                      "nests more than 64 deep");
        TY_FAILS_WITH(ChatTemplate(repeated("{% if a %}", 1000)), "nests more than 64 deep");
    }

    void limitsDepth() {
        const std::string deepList =
            "{% set n = namespace(a=[]) %}{% for i in range(20000) %}{% set n.a = [n.a] %}{% endfor %}";
        checkTexts({{deepList, ""}});
        for (const std::string& source :
             {deepList + "{{ n.a }}", deepList + "{{ n.a | tojson }}", deepList + "{{ n.a == n.a }}",
              "{{ 1" + repeated("+1", 20000) + " }}", "{{ 'a'" + repeated("|trim", 1000) + " }}",
              std::string("{% macro f() %}{% for i in [1] if f() %}{% endfor %}{% endmacro %}{{ f() }}")})
            TY_FAILS_WITH(rendered(source), "nests more than 256 deep");
    }

    void limitsTimeAndMemory() {
        checkErrors({
            {"{% set a = [0] * 100000 %}{% for i in a %}{{ 0 in a }}{% endfor %}", "more than 4000000 steps"},
            {"{{ 'ab' * 9223372036854775807 }}", "a text is longer than"},
            {"{% set a = 'a' * 1000000 %}{% for i in range(17) %}{{ a }}{% endfor %}",
             "a text is longer than"},
            {"{{ range(100001) | length }}", "more than 100000 items"},
            {"{{ [1] * 9223372036854775807 }}", "more than 100000 items"},
            {"{% for i in range(200) %}{% set a = 'a' * 1000000 %}{% endfor %}", "bytes in all"},
        });
    }

    void damagedTemplatesRenderOrFail() {
        Random random(1);
        const std::string whole = chat;
        const auto place = [&] { return static_cast<std::size_t>(random.integer(0, std::ssize(whole) - 1)); };
        int failures = 0;
        constexpr int trials = 500;
        for (int trial = 0; trial < trials; ++trial) {
            std::string source = whole;
            const std::string piece = whole.substr(place(), trial % 5);
            source.replace(place(), trial % 3, piece);
            failures += int{errorOf([&] { rendered(source); }) != "no error"};
        }
        QVERIFY(failures > 0 && failures < trials);
    }
};

TY_SUITE("chat_template", ChatTemplateTest);

} // namespace ty::test

#include "chat_template_test.moc"
