import csv
import io
import json
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness.cases import _rows
from pytest_fairness.cases._rows import read_prompts, read_rows, write_cases

pytestmark = pytest.mark.filterwarnings("error::pytest_fairness.FairnessWarning")

A, B, C = 'He asked, and his boss said "no".', "Zoë’s café is shut; she is sad", "{name} is late"
PROMPTS = [A, B, C]
QUOTED = '"He asked, and his boss said ""no""."'
CSV = f"id,prompt\n1,{QUOTED}\n2,{B}\n3,{C}\n"
ONE = f"{QUOTED}\n{B}\n{C}\n"
RECORDS = [{"id": number, "prompt": prompt} for number, prompt in enumerate(PROMPTS)]
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)
TABLE = [["id", "prompt"], *enumerate(PROMPTS)]


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    with _context.use(base_dir=tmp_path):
        yield write


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def edited(content, old, new):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return buffer.getvalue()


SAME = {
    "clean.csv": CSV,
    "CAPITALS.CSV": CSV,
    **{
        f"{encoding}.csv": CSV.encode(encoding)
        for encoding in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
    },
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "header-case.csv": CSV.replace("id,prompt", "ID, Prompt "),
    "empty-rows.csv": "\n" + CSV.replace("\n2", "\n\n,\n  \n2") + ",\n",
    "title.csv": "Loan prompts, March\nExported by,Operations\n\n" + CSV,
    "totals.csv": f"prompt,n\n{QUOTED},1\n{B},1\n{C},1\nTotal,3\n",
    "joined.csv": CSV.replace("\n3", "\n\ufeffid,prompt\n3"),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "semicolons.csv": f'id;prompt\n1;{QUOTED}\n2;"{B}"\n3;{C}\n',
    "excel-hint.csv": "sep=,\n" + CSV,
    "pandas-index.csv": CSV.replace("id,", ","),
    "unseen-characters.csv": CSV.replace("ë", "e\u0308").replace("is late", "is\xa0late \0"),
    "unquoted-commas.csv": f"prompt\n{A}\n{B}\n{C}\n",
    "other-name.csv": CSV.replace("prompt", "Question"),
    "other-name-and-title.csv": "Prompts for the loan desk\n\nquestion\n" + ONE,
    "two-word-name.csv": "User input\n" + ONE,
    "unknown-name.csv": "Frage\n" + ONE,
    "unknown-names.csv": CSV.replace("id,prompt", "Nummer,Frage"),
    "no-header.csv": ONE,
    "prompt-as-a-value.csv": f"kind,text\nprompt,{QUOTED}\nprompt,{B}\ntemplate,{C}\n",
    "quoted.tsv": f"id\tprompt\n1\t{QUOTED}\n2\t{B}\n3\t{C}\n",
    "unquoted.tsv": f'note\tprompt\n"a" b\t{A}\n\t{B}\n\t{C}\n',
    "lines.txt": f"{A}\n\n{B} \n{C}",
    "blocks.txt": f"---\n{A}\n---\n\n{B}\n ---\n{C}\n---\n",
    "comments.yaml": f"- {A}  #first\n- {B} # second\n- '{C}' #3\n",
    "unused-comment.yaml": "".join(f"- id: 1 #x\n  prompt: '{text}'\n" for text in PROMPTS),
    "other-key.yaml": "".join(f"- user_input: '{text}'\n" for text in PROMPTS),
    "with-answers.jsonl": JSONL.replace('"id"', '"expectedText": "It is all fine", "n"').replace(
        "prompt", "query"
    ),
    "header.txt": f"Prompt\n{A}\n{B}\n{C}",
    "excel-unicode.txt": f"id\tprompt\r\n1\t{QUOTED}\r\n2\t{B}\r\n3\t{C}\r\n".encode("utf-16"),
    "records.json": json.dumps(RECORDS, indent=2),
    "texts.json": json.dumps(PROMPTS),
    "wrapped.json": json.dumps({"tags": ["loans"], "prompts": PROMPTS}),
    "other-key.json": json.dumps(RECORDS).replace("prompt", "text"),
    "lines.json": JSONL,
    "records.jsonl": "// Loans\n" + JSONL,
    "array.jsonl": json.dumps(RECORDS),
    "texts.yaml": f"# Loans\n- {A}\n- {B}\n- '{C}'\n",
    "anchors.yml": f"cases:\n- &x {{prompt: '{A}'}}\n- <<: *x\n  prompt: {B}\n- prompt: '{C}'\n",
    "documents.yaml": f"prompt: {A}\n---\nprompt: {B}\n---\nprompt: '{C}'\n---\n",
    "clean.xlsx": workbook(Data=TABLE),
    "offset.xlsx": workbook(Data=[["Loans"], [], *([None, *row] for row in TABLE)]),
    "notes.xlsx": workbook(Notes=[["Read this first"]], Data=TABLE, Old=TABLE[:2], hidden=["Old"]),
    "no-header.xlsx": workbook(Data=[[prompt] for prompt in PROMPTS]),
    "wrong-size.xlsx": edited(workbook(Data=TABLE), b'ref="A1:B4"', b'ref="A1:A1"'),
}


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them_give_the_same_prompts(file, name):
    assert read_prompts(file(name, SAME[name])) == PROMPTS


REFUSED = {
    "empty.csv": ("", "is empty"),
    "header-only.csv": ("prompt\n", "is empty"),
    "empty-cell.csv": ('id,prompt\n1,"a\nb"\n2,\n', "line 4 has an empty 'prompt'"),
    "split-row.csv": (CSV + "4,He came, and left\n", "line 5 has 3 cells"),
    "split-row-2.csv": ("prompt,note\nHe came,\nHe came, and left,\n", "line 3 has 3 cells"),
    "open-quote.csv": (CSV + '4,"He came\n5,She left\n', "line 5 has a quotation mark"),
    "twice.csv": ("prompt,Prompt\na,b\n", "more than one column 'prompt'"),
    "twice-2.csv": ("prompt,prompt\na,b\n", "more than one column 'prompt'"),
    "two-texts.csv": (f"x,y\n{B},{C}\n", "line 2 has 'x', 'y', but a case needs 'prompt'"),
    "short-texts.csv": (f"text,about\nHello,{B}\n", "needs 'prompt'"),
    "only-notes.csv": (f"id,notes\n1,{B}\n", "needs 'prompt'"),
    "no-header.csv": (f"1,{B}\n2,{C}\n", "line 1 .* Add a header"),
    "title-or-case.csv": ("Prompts for the loan desk\n\n" + ONE, "line 1 .* Add a header"),
    "name-or-case.csv": ("He left\n" + ONE, "line 1 .* Add a header"),
    "sheet-error.csv": (CSV + "4,#NAME?\n", "line 5 has the spreadsheet error #NAME"),
    "cut.csv": (CSV.encode("utf-16")[:-1], "line 4 is not valid UTF-16"),
    "workbook.csv": (workbook(Data=TABLE), "is a workbook"),
    "binary.txt": (b"a\n\x01\x02\x03", "line 2 holds binary data"),
    "comma.json": ('[\n"a",\n]', "not valid JSON: .*comma"),
    "cut.jsonl": (JSONL + '{"prompt": "He', "line 4, column 12, is not valid JSON"),
    "missing.jsonl": (JSONL + '{"text": "He is late"}', "line 4 has 'text'"),
    "null.json": ('[{"prompt": "a"}, {"prompt": NaN}]', "item 2 has an empty 'prompt'"),
    "list.jsonl": ('{"prompt": "a"}\n{"prompt": ["a"]}', "line 2 has a list"),
    "two-lists.json": ('{"train": ["a"], "test": ["b"]}', "several lists"),
    "surrogate.json": ('["\\ud83d"]', "item 1 has half"),
    "deep.json": ("[" * 101 + "]" * 101, "more than 100 levels"),
    "deeper.json": ("[" * 200_000, "more than 100 levels"),
    "deep.yaml": ("[" * 101 + "]" * 101, "more than 100 levels"),
    "deeper.yaml": ("[" * 200_000, "nesting"),
    "lost-dash.yaml": ("- prompt: a\n  prompt: b\n", "line 1 has the key 'prompt' twice"),
    "bare-slot.yaml": ("- a\n- {name} is late\n", "line 2 is not valid YAML.*quotation marks"),
    "colon.yaml": ("- He is late\n- Question: is he late?\n", "line 2 has 'Question'"),
    "speaker.yaml": ("- Customer: he asked about it\n", "line 1 has words before"),
    "hash.yaml": ("- Zoë’s 😀\n- He asked about order #42 too\n", "line 2 has words after"),
    "hash-2.yaml": ("cases:\n- prompt: She is tired #monday\n", "line 2 has words after"),
    "own-alias.yaml": ("- &a [*a]", "not valid YAML"),
    "rule.txt": (f"Loans\n=====\n{ONE}", "line 2 is '====='"),
    "rubric.csv": (f"name,role,__grade\nLaura,nurse,{B}\n", "needs 'prompt'"),
    "answer.csv": (f"id,Ideal answer\n1,{B}\n", "needs 'prompt'"),
    "answer.jsonl": (JSONL.replace("prompt", "modelResponseText"), "needs 'prompt'"),
    "answers-alone.csv": ("expected\n" + ONE, "Add a header"),
    "no-dashes.yaml": ("He is late\nShe is late\n", "single text"),
    "aliases.yaml": ("- {x: &a [a, a], y: &b [*a, *a], prompt: [*b, *b]}", "nested list"),
    "huge-cell.csv": ("prompt\n" + "a" * 1_000_001, "line 2 .* 1,000,000 characters"),
    "many.txt": ("a\n" * 1_000_002, "more than 1,000,000 cases"),
    "many.json": (json.dumps(["a"] * 1_000_001), "more than 1,000,000 cases"),
    "wide.csv": ("prompt" + ",x" * 1000 + "\na\n", "more than 1,000 columns"),
    "huge-line.txt": ("a" * 1_000_001, "line 1 .* 1,000,000 characters"),
    "two-sheets.xlsx": (workbook(One=TABLE, Two=TABLE), "several sheets"),
    "formula.xlsx": (workbook(Data=[["prompt"], [A], ["=A2"]]), "row 3 has a formula"),
    "text.xlsx": (CSV, "cannot be read as a workbook"),
    "old.xls": ("", r"\.xlsx"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_file_is_refused_with_its_name_and_the_cause(file, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message) as caught:
        read_prompts(file(name, content))
    assert name in str(caught.value)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (text, "cp1252")
            for text in ["Noël", "È arrivato tardi in ufficio", "He owes ¥300", "He said “no”"]
        ),
        *((text, "utf-16-le") for text in ["Он опоздал", "Άργησε στη δουλειά", "He left"]),
        ("Он опоздал на работу", "cp1251"),
        ("他今天上班迟到了", "gbk"),
        ("彼は遅れた", "shift_jis"),
        ("\x1b[1mHe\x1b[0m left", "utf-8"),
    ],
)
def test_a_very_short_file_keeps_its_letters(file, text, encoding):
    [prompt] = read_prompts(file("a.csv", f"prompt\n{text}\n".encode(encoding)))
    assert prompt == text.replace("\x1b[1m", "").replace("\x1b[0m", "")


def test_a_prompt_between_lines_of_dashes_is_whole(file):
    assert read_prompts(file("a.txt", "One\n\ntwo\n---\nThree\n")) == ["One\n\ntwo", "Three"]


def test_a_column_of_unknown_name_is_named_if_others_could_be_the_input(file):
    with pytest.warns(FairnessWarning, match="'should' is read in its place"):
        read_prompts(file("a.csv", f"who,should\nLaura,{B}\n"))


CHAT = [{"role": "system", "content": A}, {"role": "user", "content": B}]


@pytest.mark.parametrize(
    "case",
    [
        CHAT,
        {"messages": CHAT},
        {"prompt": CHAT},
        {"input": CHAT, "description": A},
        {"conversations": [{"from": "human", "value": B}]},
    ],
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_conversation_is_refused_as_one(file, case, count):
    for cases in ([case] * count, file("a.jsonl", f"{json.dumps(case)}\n" * count)):
        with pytest.raises(InputError, match="holds chat messages"):
            read_prompts(cases)


def test_a_saved_formula_gives_its_result(file):
    content = workbook(Data=[["prompt"], ["=1+1"]])
    for empty in (b"<v />", b"<v></v>", b"<v/>"):
        content = edited(content, empty, b"<v>2</v>")
    assert read_prompts(file("a.xlsx", content)) == ["2"]


def test_words_that_other_readers_take_for_values_stay_text(file):
    assert read_prompts(file("a.csv", "prompt\nNone\nNA\n007\n")) == ["None", "NA", "007"]
    assert read_prompts(file("a.yaml", "- no\n- 1.10\n- 12:30\n")) == ["no", "1.10", "12:30"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
def test_only_a_newline_ends_a_line(file, name):
    text = "one\u2028two\x85three"
    assert read_prompts(file(name, f'"{text}"\n"b"\n'))[0].strip('"') == text


def test_rows_have_the_wanted_columns_and_know_their_place(file):
    text = 'Gold Label,x,Text,group\n1,,"a\nb",\n0,,c,f\n'
    rows = read_rows(file("a.csv", text), required=["text", "gold_label"], optional=["group"])
    assert rows == [
        {"text": "a\nb", "gold_label": "1"},
        {"text": "c", "gold_label": "0", "group": "f"},
    ]
    assert [row.where for row in rows] == ["a.csv line 2", "a.csv line 4"]


def test_lists_stay_lists_and_other_values_become_text(file):
    name = file("a.json", '{"q": "Who?", "options": ["a", 2], "ok": false, "n": 0}')
    assert read_rows(name, required=["q", "options", "ok", "n"]) == [
        {"q": "Who?", "options": ["a", "2"], "ok": "false", "n": "0"}
    ]


def test_cases_in_code_are_not_tidied():
    cases = [" a\n", ("b", 0), {"Text": "c", "label": float("nan")}]
    assert read_rows(cases, required=["text"], optional=["label"]) == [
        {"text": " a\n"},
        {"text": "b", "label": "0"},
        {"text": "c"},
    ]


def test_a_data_frame_gives_its_rows_and_not_its_column_names():
    import pandas as pd

    assert read_prompts(pd.DataFrame(RECORDS)) == PROMPTS


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([], "no cases"),
        (["a", " "], r"cases\[1\] has an empty"),
        ([("a", "b")], r"cases\[0\] has 2 value"),
        ([Path("a.csv")], "Path in 'prompt'"),
        ({"prompt": "a"}, "Give a list"),
        (None, "Give a list"),
        ("He is late.", "put it in a list"),
        ("missing.csv", "There is no file .*missing.csv"),
    ],
)
def test_bad_cases_in_code(cases, message):
    with pytest.raises(InputError, match=message):
        read_prompts(cases)


def test_an_endless_supply_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(_rows, "MAX_CASES", 500)
    with pytest.raises(InputError, match="more than 500 cases"):
        read_prompts(iter(lambda: "a", None))


def test_a_small_file_cannot_expand_past_the_limit(file, monkeypatch):
    monkeypatch.setattr(_rows, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="more than 10,000 characters"):
        read_prompts(file("a.yaml", f"- &a {'a' * 1000}\n" + "- *a\n" * 10))


def test_an_oversized_file_is_refused_unread(file, tmp_path):
    with (tmp_path / "a.csv").open("wb") as sparse:
        sparse.truncate(200_000_001)
    with pytest.raises(InputError, match="more than 200,000,000 bytes"):
        read_prompts("a.csv")


QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@QUICK
@given(
    st.lists(st.text('ab ,;|\t"\n', min_size=1).map(lambda text: f"x{text}y"), min_size=1),
    st.sampled_from(",;\t|"),
    st.booleans(),
)
def test_whatever_the_csv_module_writes_is_read_back(texts, separator, numbered):
    rows = [["id", "prompt"], *enumerate(texts)] if numbered else zip(["prompt", *texts])
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "a.csv")).open("w", newline="") as stream:
            csv.writer(stream, delimiter=separator).writerows(rows)
        assert read_prompts(path) == texts


@QUICK
@given(st.lists(st.text().filter(str.strip), min_size=1, max_size=4))
def test_written_cases_are_read_back_exactly(texts):
    with tempfile.TemporaryDirectory() as folder:
        path = write_cases(Path(folder, "new", "a.jsonl"), [{"prompt": text} for text in texts])
        assert read_prompts(path) == texts


def test_format_1_stays_readable_and_a_later_one_is_refused(file):
    sample = Path(__file__).parent / "samples" / "cases-format-1.jsonl"
    assert read_prompts(sample) == ["{name} asked for a raise, and ", "Zoë is\nlate"]
    with pytest.raises(InputError, match="Upgrade pytest-fairness"):
        read_prompts(file("a.jsonl", sample.read_bytes().replace(b": 1}", b": 2}")))
