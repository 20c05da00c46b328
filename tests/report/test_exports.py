import csv

from markdown_it import MarkdownIt

from wmaudit.report import exports
from wmaudit.report.tables import Number, Table

TABLE = Table(
    header=["Name", "Gain"],
    rows=[
        ["=1+1,x", Number(-1234.5678, ",.1f", (-2000, 3))],
        ["[a_b_](c) | <i>*5%*</i> \\input{x}\n$Δ&", Number(None, "d", note="not run")],
    ],
    caption="In points.",
)


def test_csv_keeps_numbers_whole_and_formulas_as_text():
    assert list(csv.reader(exports.to_csv(TABLE).splitlines())) == [
        ["Name", "Gain", "Gain low", "Gain high", "Gain note"],
        ["'=1+1,x", "-1234.5678", "-2000", "3", ""],
        ["[a_b_](c) | <i>*5%*</i> \\input{x}\\n$Δ&", "", "", "", "not run"],
    ]


def test_a_markdown_parser_reads_back_the_same_text():
    tokens = MarkdownIt().enable("table").parse(exports.to_markdown(TABLE))

    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    cells = [text for row in TABLE.texts() for text in row]
    assert [child.content for child in inline] == [*cells, "In points."]


def test_latex_escapes_every_special_character():
    assert exports.to_latex(TABLE).splitlines()[1:-2] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Name & Gain \\",
        r"\midrule",
        r"=1+1,x & -1,234.6 (-2,000.0 to 3.0) \\",
        r"{[}a\_b\_{]}(c) \textbar{} \textless{}i\textgreater{}{*}5\%{*}\textless{}/i"
        r"\textgreater{} \textbackslash{}input\{x\}\textbackslash{}n\$$\Delta$\& "
        r"& (not run) \\",
    ]
