import csv

from markdown_it import MarkdownIt

from wmaudit.report import exports
from wmaudit.report.latex import to_latex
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


def body(*cells):
    """The LaTeX of one row."""
    return to_latex(Table(header=["x"] * len(cells), rows=[cells])).splitlines()[-3]


def test_latex_escapes_every_special_character():
    assert body("[a_b](c) | <*5%*>", "\\input{x}\n$Δ&") == (
        r"{[}a\_b{]}(c) \textbar{} \textless{}{*}5\%{*}\textgreater{} & "
        r"\textbackslash{}input\{x\}\textbackslash{}n\$$\Delta$\& \\"
    )


def test_latex_keeps_flags_whole_and_spells_out_what_it_cannot_set():
    assert body("--nolp", "é日") == r"-{}-nolp & é\textbackslash{}u65e5 \\"


def test_latex_numbers_have_minus_signs_and_powers_of_ten():
    assert body(Number(-1.5, ".1f", (-2, 3)), Number(1.6e-7, ".1e")) == (
        r"$-$1.5 {\scriptsize ($-$2.0 to 3.0)} & 1.6${}\times10^{-7}$ \\"
    )


def test_latex_wraps_long_text_and_starts_a_new_tabular_for_each_page():
    rows = [[f"{number} " + "word " * 10] for number in range(30)]

    pages = to_latex(Table(header=["Why"], rows=rows)).split("\n\n")

    assert [page.count("Why") for page in pages] == [1, 1]
    assert [page.count(r"word\\word") for page in pages] == [21, 9]
