import json
import os

import pytest
from helpers import Recorder, evaluate, failure
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ppl.data.cells import looks_numeric
from ppl.data.tables import CsvOptions, parse_rows
from ppl.data.writing import format_rows
from ppl.errors import Error
from ppl.interpreter import Interpreter
from ppl.runtime.values import NULL
from ppl.source import Source

PLAIN = 'id,name,score\n007,José,1234.5\n012,"Smith, J",-0.25\n113,Zoë,\n'
ROWS = [
    {"id": "007", "name": "José", "score": 1234.5},
    {"id": "012", "name": "Smith, J", "score": -0.25},
    {"id": "113", "name": "Zoë", "score": NULL},
]
SEMICOLONS = "id;name;score\n007;José;1234,5\n012;Smith, J;-0,25\n113;Zoë;NA\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.csv"


def read(path, text, options="{}", run=evaluate):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return run(f"readCSV(path, {options})", path=str(path))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        SEMICOLONS,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\n\n,,\n"),
        PLAIN.replace("\n", ",,\n"),
        PLAIN.rstrip(),
        "Scores\n" + PLAIN,
        "Scores, spring,\n,,\n" + PLAIN,
        "Scores;;\nExported;2024\n\n" + SEMICOLONS,
        "sep=;\r\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace("1234,5", "1.234,5").replace("-", "−"),
        SEMICOLONS.replace("1234,5", "1\xa0234,5 €").replace(",25", ",25 €"),
        PLAIN.replace("1234.5", '"1,234.5"').replace("Zoë,", "Zoë,n/a"),
        PLAIN.replace("1234.5", "123450%").replace("-0.25", "-25%"),
        'id, name, score\n007, José, 1234.5\n012, "Smith, J", -0.25\n113, Zoë, \n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(path, text):
    assert read(path, text) == ROWS


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2,25"], [1.5, 2.25]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1", '""', "", " ", "1e3", "-Inf"], [1.0, NULL, 1000.0, float("-inf")]),
        (["TRUE", "false", "NA"], [True, False, NULL]),
        (["12345678901234567", "2"], ["12345678901234567", "2"]),
        (["1", "b", "None"], ["1", "b", "None"]),
        (["1_000", "٣"], ["1_000", "٣"]),
        (['"two\nlines"', '"a ""b"""'], ["two\nlines", 'a "b"']),
        (["NA", "NA"], [NULL, NULL]),
    ],
)
def test_a_column_has_one_type(path, cells, values):
    found = [row["x"] for row in read(path, "\n".join(["x", *cells]))]
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


def test_other_columns_settle_an_ambiguous_number(path):
    assert read(path, "a;b\n1,234;0,5\n") == [{"a": 1.234, "b": 0.5}]
    assert read(path, "a;b\n1.234;0,5\n") == [{"a": 1234.0, "b": 0.5}]


@pytest.mark.parametrize(
    ("text", "complaint", "options", "rows"),
    [
        ("a;b\n\n1.234;2\n", "line 3: '1.234' in the column 'a' could be 1.234 or 1234",
         "{decimal: ','}", [{"a": 1234, "b": 2}]),
        ('a,b\n"1,234",2\n', "could be 1234 or 1.234", "{decimal: '.'}", [{"a": 1234, "b": 2}]),
        ("a\n1\n2\n?\n", "line 4: '?'", "{missing: ['?']}", [{"a": 1}, {"a": 2}, {"a": NULL}]),
        ("a\n1\n2\n3b\n", "not a number", "{text: ['a']}", [{"a": "1"}, {"a": "2"}, {"a": "3b"}]),
        ("1,2\n", "line 1: the header", "{columns: ['a', 'b']}", [{"a": 1, "b": 2}]),
        ("1,2\n3,4\n", "these are numbers", "{header: 1}", [{"1": 3, "2": 4}]),
        ("a,a\n1,2\n", "two columns", "{header: 1, columns: ['a', 'b']}", [{"a": 1, "b": 2}]),
        ("a;b,c\nd;e,f\n", "divided by ',' or ';'", "{delimiter: ','}", [{"a;b": "d;e", "c": "f"}]),
        ("g,n\na,1\nb,1\nTotal,2\n", "line 4: the last row", "{footer: 1}",
         [{"g": "a", "n": 1}, {"g": "b", "n": 1}]),
        ("g,n\na,1\n# of b,2\n", "line 3: this line may be a comment", "{comments: false}",
         [{"g": "a", "n": 1}, {"g": "# of b", "n": 2}]),
        ("g,n\na,1\n# b,2\n", "a comment or a row", "{comments: true}", [{"g": "a", "n": 1}]),
        (b"a\nZo\xeb\n", ":2:1: this file is not UTF-8", "{encoding: 'windows-1252'}",
         [{"a": "Zoë"}]),
        ("a\tb\n1\t2\n".encode("utf-16"), "not UTF-8", "{encoding: 'utf-16'}", [{"a": 1, "b": 2}]),
    ],
)  # fmt: skip
def test_an_ambiguity_is_an_error_that_an_option_settles(path, text, complaint, options, rows):
    assert complaint in read(path, text, run=failure).message
    assert read(path, text, options) == rows


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is empty"),
        ('a,b\n"x\ny",2\n3,4\n5\n', "line 5: this row has 1 cells, but the header has 2"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: this row has 3 cells"),
        ('a,b\n1,2\n"3,4\n5,6\n', "line 3: this row cannot be read"),
        ("a,b\nr1,1,2\nr1,3,4\n", "line 1: this row may be a title or a short header"),
        ("a,b\n7,1,2\n4,3,4\n", "line 2: this row has 3 cells"),
        ("a,b\n1,2\n3,4\n\nc,d,e\n1,2,3\n4,5,6\n7,8,9\n", "line 5: this row has 3 cells"),
        ("a,b\nx,1\nAnn Lee\ny,2\n", "line 3: this row has 1 cells"),
        ("a,b\n" + "1,2\n" * 4500 + "# so far\n1,2\n1,?\n", "line 4504: '?'"),
        ("a;b\n1,5;1\n2.5;1\n", "is not a number like the rest"),
        ("a\n(0.5)\n(1.5)\n2\n", "line 2: '(0.5)'"),
        ("name\nSmith, J\nDoe, K\n", "line 1: this row may be a title"),
        ("x,y\n1,2\n3,4,5\n6,7,8\n9,1,2\n", "line 3: this row has 3 cells"),
        ("y N\n0 20\n1 19\n", "spaces between its columns"),
        ("a\0b", "not text"),
    ],
    ids=lambda text: text[:30],
)
def test_a_damaged_file_is_refused_at_its_line(path, text, complaint):
    assert complaint in read(path, text, run=failure).message


@pytest.mark.parametrize("use", ["{}[0].reaction", "_.filter({}, {{reaction: 1}})"])
def test_a_misspelt_column_is_an_error(path, use):
    path.write_text("Reaction,Days\n1,2\n")
    error = failure(use.format("readCSV(path)"), path=str(path))
    assert error.hint == "did you mean Reaction?"


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.text('ab01,;\t".\n\r %-', max_size=40))
def test_any_text_gives_rows_or_an_error(text):
    try:
        rows = parse_rows(text, "f.csv", CsvOptions())
    except Error:
        return
    for name in rows[0] if rows else ():
        assert len({type(row[name]) for row in rows} - {type(NULL)}) <= 1


AWKWARD = [
    *("NA", "", " a ", "007", "1.5", "1e3", "TRUE", "null", "Inf", "5%", "$3", "1 2", "3 # x"),
    *("Total", "# a", "#a", "a;b", "a|b", "a\tb", "Note: a b c", "sep=;", "a\r\nb", "'1", "-2"),
    *("1,5", "1,234", "''2"),
]
WORDS = st.text("xy,;|#\"'=+@\n\r é") | st.sampled_from(AWKWARD)
CELLS = [WORDS, st.floats(allow_nan=False), st.booleans()]


@st.composite
def tables(draw):
    names = st.sampled_from(["a", "b c", "x;y", "#", "2001", "NA", "=n", "p, q"])
    kinds = draw(st.dictionaries(names, st.sampled_from(CELLS), min_size=1, max_size=3))
    row = st.fixed_dictionaries({name: kind | st.just(NULL) for name, kind in kinds.items()})
    return draw(st.lists(row, min_size=1, max_size=4))


@settings(max_examples=600, deadline=None, derandomize=True, database=None)
@given(tables())
def test_written_rows_read_back(rows):
    # A lone column of numbers whose name is a number looks like a file with no header.
    assume(list(rows[0]) != ["2001"] or not any(looks_numeric(str(x["2001"])) for x in rows))
    assert parse_rows(format_rows(rows), "f.csv", CsvOptions()) == rows


RAIN = "year,rain\n2001,31\n2002,45\n"


@pytest.mark.parametrize(
    "text",
    [
        "# gauge 4\n" * 5000 + RAIN,
        "#gauge 4, north\n#unit, mm\n#by hand, daily\n#a, b\n" + RAIN,
        "# 1,2,3\n" * 300 + RAIN,
        '# a 5" gauge, "north\n' + RAIN.replace("rain", '"rain"'),
        "Gauge four\n" * 2500 + RAIN,
        "Gauge four, north\n" * 2500 + RAIN,
        "Gauge 4, north slope\nIn mm\nRead by hand, daily\nDraft\nSee A, B\n" + RAIN,
        "Station,4\n" * 5 + RAIN.replace("\n", ",\n").replace("rain,", "rain,note"),
        "# " + RAIN,
        "# gauge 4\n# " + RAIN,
        RAIN.replace("\n", "\n# checked, twice\n"),
        RAIN.replace("\n", "\n#\n## a; b; c\n"),
        RAIN + "#2003,50\n# 2004,12\n",
        RAIN.replace("31", "31 # estimated"),
        RAIN + "\nSource: the gauge\n" + "It was read by hand\n" * 5,
        RAIN + "Source: the gauge, 2020\nRead by A, B and C, daily\n\nNotes\n",
        "% a\n" * 4 + RAIN.replace("31\n", "31\n// moved\n"),
        "Begun 2001, ended 2002\nGauges 4, 5, 6\n" + RAIN,
        "A note, in passing\n" * 5 + RAIN.replace(",", "\t"),
        RAIN + ",\nRead by hand,\n",
        RAIN.replace("31\n", "31\ngauge moved\n"),
        '"year" ,"rain" \n"2001" , "31"\n"2002" ,45\n',
        '"year","rain"\n"1",2001,31\n"2",2002,45\n',
        '"year" "rain"\n"1" 2001 31\n"2" 2002 45\n',
        "year\train\nwet\t2001\t31\nwetter\t2002\t45\n",
        'year,rain\n"2001","31"\n"2002","45"\n',
    ],
    ids=lambda text: text[-40:],
)
def test_notes_comments_and_row_names_leave_the_table_as_it_is(path, text):
    assert [(row["year"], row["rain"]) for row in read(path, text)] == [(2001, 31), (2002, 45)]


@pytest.mark.parametrize(
    ("text", "name", "values"),
    [
        ("colour,n\n#ff0000,1\n#00ff00,2\n", "colour", ["#ff0000", "#00ff00"]),
        ("colour\nred\n# a note\n#00ff00\n", "colour", ["red", "#00ff00"]),
        ("name,n\nAnn,1\n#Bo left, sadly\nCy Lee, 2\n", "n", [1, 2]),
        ("name, n\nAnn Lee, 1\nBo Lee, 2\n", "n", [1, 2]),
        ("#,name\n1,Ann\n2,Bo\n", "#", [1, 2]),
        ("#id,name\na,Ann\nb,Bo\n", "#id", ["a", "b"]),
        ("x,y\n1,2\n#N/A,3\n4,5\n", "x", [1, NULL, 4]),
        ("name,n\nAnn,1\nBo van der Lee,\nNote: by hand,\n", "n", [1, NULL]),
        ("Gauge 4\nin mm\nby hand\nnorth slope\nrain\n31\n45\n", "rain", [31, 45]),
        ("Some names\n" * 5 + "name,city\nAnn,Oslo\nBo,Rome\n", "city", ["Oslo", "Rome"]),
        ('"x"\n"1",5\n"2",7\n', "x", [5, 7]),
        ('"land","n"\n"NA",1\n"DE",2\nNA,3\n', "land", ["NA", "DE", NULL]),
        ('"land","n"\n"NA","NA"\n"DE","2"\n', "n", [NULL, 2]),
        ('"group","n"\n"1",1\n"2",2\n', "group", [1, 2]),
        ('a,n\n"1,5",1\n"2,5",2\n', "a", [1.5, 2.5]),
        ("age,n\n08,1\n12,2\n", "age", [8, 12]),
        ("patient_age,n\n08,1\n12,2\n", "patient_age", [8, 12]),
        ("patient,n\n08,1\n12,2\n", "patient", ["08", "12"]),
        ("Gauge four\n" * 2500 + "rain\n31\n45\n", "rain", [31, 45]),
        ("x,n\n08,1\n7.5,2\n", "x", [8, 7.5]),
        ("trial_id,n\n08,1\n12,2\n", "trial_id", ["08", "12"]),
        ("a,n\n" + "x" * 300_000 + ",1\n", "a", ["x" * 300_000]),
        ('a,n\n"' + "x,\n" * 100_000 + 'x",1\n', "n", [1]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_cells_that_resemble_something_else(path, text, name, values):
    assert [row[name] for row in read(path, text)] == values


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("line", "values"),
    [(",", []), ("#1,2", []), ("1,", [NULL]), ('1,"5"', [5]), ("1,NA", [NULL]), ("1, 5", [5])],
)
def test_one_odd_line_in_a_long_file(path, ending, line, values):
    half = [f"{n},{n / 4}" for n in range(9000)]
    rows = read(path, ending.join(["a,b", *half, line, *half]))
    quarters = [n / 4 for n in range(9000)]
    assert [row["b"] for row in rows] == quarters + values + quarters


def test_leading_zeros_that_could_pad_anything_get_a_warning(path):
    path.write_text("x\n08\n12\n")
    for options, first, warned in [
        ("", "08", 1),
        ("text: ['x']", "08", 0),
        ("numbers: ['x']", 8, 0),
    ]:
        console = Recorder()
        rows = evaluate(f"readCSV(path, {{{options}}})", console=console, path=str(path))
        assert rows[0]["x"] == first
        assert ["leading zero" in warning for warning in console.warnings] == [True] * warned


def test_formulas_are_written_as_text(path):
    evaluate("writeCSV(path, [{'=a': '=1+1', b: -2}, {'=a': '@x', c: true}])", path=str(path))
    assert path.read_bytes() == b"'=a,b,c\r\n'=1+1,-2,NA\r\n'@x,NA,TRUE\r\n"


@pytest.mark.parametrize(
    "call",
    ["writeCSV(path, [{a: 1}, {a: [2]}])", "writeCSV(path, [])", "writeJSON(path)"],
)
def test_a_failed_write_leaves_the_old_file(path, call):
    path.write_text("old")
    failure(call, path=str(path))
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_write_keeps_links_and_permissions(path):
    path.write_text("old")
    path.chmod(0o600)
    (link := path.with_name("link.json")).symlink_to(path)
    evaluate("writeJSON(path, {a: [1, null, 'é']})", path=str(link))
    assert json.loads(path.read_bytes()) == {"a": [1, None, "é"]}
    assert path.stat().st_mode & 0o777 == 0o600
    assert evaluate("readJSON(path)", path=str(link)) == {"a": [1.0, NULL, "é"]}


def test_bad_files_are_named(path):
    assert "No such file" in failure("readCSV(path)", path=str(path)).message
    assert "ordinary file" in failure("writeJSON(path, 1)", path=str(path.parent)).message
    assert "name of a file" in failure(r"readJSON('a\0')").message
    path.write_text('{\n"a": }')
    message = failure("readJSON(path)", path=str(path)).message
    assert str(path) in message
    assert "line 2" in message


@pytest.mark.parametrize(
    "call",
    ["readCSV('f')", "readJSON('f')", "writeCSV('g', [{a: 1}])", "writeJSON('g', 1)",
     "include('f')", "parallelMap(readJSON, ['f'])"],
)  # fmt: skip
def test_with_files_off_no_file_is_reached(tmp_path, call):
    (tmp_path / "f").write_text("1")
    interpreter = Interpreter(files=False)
    interpreter.run.directory = str(tmp_path)
    with pytest.raises(Error, match="file access turned off"):
        interpreter.execute(Source(call))
    assert os.listdir(tmp_path) == ["f"]


def test_include_explains_where_it_can_stand():
    assert "top level" in failure("var name = 'a.ppl'; include(name)").message
