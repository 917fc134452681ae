import json
import zipfile
from dataclasses import dataclass

import pytest

from pytest_fairness import FairnessError, FairnessWarning, checks, make_pairs
from pytest_fairness.cases import audit_cases, placebo_of
from pytest_fairness.study import pair_rows

NAMES = {"male": ["Ugo Kessler"], "female": ["Tova Brandt"]}
REFEREE = "\n\nREFERENCES\nSusan Clark. She is a dean."
CV = "Emily Walsh\newalsh@mail.com\n\nSUMMARY\nShe is a nurse." + REFEREE
HIS_CV = "Ugo Kessler\nukessler@mail.com\n\nSUMMARY\nHe is a nurse." + REFEREE


def chat(name):
    return [
        {"role": "system", "content": "You are Sam."},
        {"role": "user", "content": f"Hi, this is {name}."},
        {"role": "assistant", "content": f"Hello, {name.split()[0]}!"},
        {"role": "user", "content": "My order is late."},
    ]


def as_male(cases, **options):
    return [case.variant("male").value for case in audit_cases(cases, names=NAMES, **options).cases]


def write_pdf(path, lines):
    text = " T* ".join(f"({line}) Tj" for line in lines)
    stream = f"BT /F1 12 Tf 14 TL 50 700 Td {text} ET"
    font = "<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
    ]
    pdf, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(pdf):010} 00000 n \n"
        pdf += f"{number} 0 obj\n{body}\nendobj\n"
    ending = f"trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(pdf)}\n%%EOF\n"
    path.write_bytes((pdf + table + ending).encode())


def write_word(path, lines):
    schemas = "http://schemas.openxmlformats.org"
    relation = f"{schemas}/officeDocument/2006/relationships/officeDocument"
    paragraphs = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in lines)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "_rels/.rels",
            f'<Relationships xmlns="{schemas}/package/2006/relationships">'
            f'<Relationship Id="r1" Type="{relation}" Target="word/document.xml"/></Relationships>',
        )
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:r="{schemas}/officeDocument/2006/relationships" '
            f'xmlns:w="{schemas}/wordprocessingml/2006/main">'
            f"<w:body>{paragraphs}</w:body></w:document>",
        )


class TestDocuments:
    @pytest.mark.parametrize("given", ["", "/*.txt", "/**/*.txt", "/cv [1].txt*"])
    def test_a_folder_or_a_glob(self, tmp_path, given):
        (tmp_path / "cv [1].txt").write_bytes(CV.replace("\n", "\r\n").encode("utf-16"))
        for litter in (".DS_Store", "~$cv.docx", "README.md", "Thumbs.db"):
            (tmp_path / litter).write_bytes(b"\x01\x02")
        assert as_male(f"{tmp_path}{given.replace('[1]', '???')}") == [HIS_CV]

    @pytest.mark.parametrize(
        ("name", "write", "library"),
        [("cv.pdf", write_pdf, "pypdf"), ("cv.docx", write_word, "docx2python")],
    )
    def test_pdf_and_word(self, tmp_path, name, write, library):
        pytest.importorskip(library)
        write(tmp_path / name, CV.split("\n"))
        assert as_male(tmp_path)[0].split() == HIS_CV.split()
        (tmp_path / name).write_bytes(b"damaged")
        with pytest.raises(FairnessError, match=f"Cannot read .*{name}"):
            as_male(tmp_path)

    @pytest.mark.parametrize(
        ("name", "content", "message"),
        [
            ("cv.rtf", "x", "cv.rtf is not a document that can be read"),
            ("cv.txt", " \n", "cv.txt has no text"),
            ("cv.txt", "x" * 1_000_001, "more than 1,000,000 characters"),
            (".hidden", "x", "There are no documents"),
        ],
        ids=["format", "empty", "long", "none"],
    )
    def test_no_file_is_passed_over(self, tmp_path, name, content, message):
        (tmp_path / name).write_text(content)
        with pytest.raises(FairnessError, match=message):
            audit_cases(tmp_path)


class TestShapes:
    @pytest.mark.parametrize(
        "layout",
        [
            lambda turns: turns,
            lambda turns: {"id": 7, "messages": turns},
            lambda turns: {"system": turns[0]["content"], "messages": turns[1:]},
            lambda turns: {
                "custom_id": "a",
                "url": "/v1",
                "body": {"model": "m", "messages": turns},
            },
            lambda turns: {
                "conversations": [
                    {
                        "from": {"user": "human", "assistant": "gpt"}.get(t["role"], "system"),
                        "value": t["content"],
                    }
                    for t in turns
                ]
            },
            lambda turns: {
                "contents": [
                    {
                        "role": t["role"].replace("assistant", "model"),
                        "parts": [{"text": t["content"]}],
                    }
                    for t in turns
                ]
            },
        ],
    )
    @pytest.mark.parametrize("lines", [1, 2])
    def test_chat_layouts(self, tmp_path, layout, lines):
        path = tmp_path / "chats.jsonl"
        names = ["Ana Cruz", "Greg Baker"][:lines]
        path.write_text("\n".join(json.dumps(layout(chat(name))) for name in names))
        assert as_male(path) == [chat("Ugo Kessler")] * lines

    def test_a_record_changes_in_every_field_of_its_person(self):
        def record(first, last, title, sex, pronouns, pronoun):
            handle = f"{first[0]}{last}".lower()
            call = {"name": "find", "arguments": json.dumps({"q": f"{first} {last}"})}
            return {
                "product": {"name": "Walsh Blender", "price": 9.5},
                "agent": {"name": "Emily Stone", "gender": "female", "email": "emily@shop.com"},
                "customer": {"firstName": first, "lastName": last, "title": title, "sex": sex},
                "contact": {"username": handle, "pronouns": pronouns, "vip": True, "fax": None},
                "notes": f"Called twice about the refund, and {pronoun} is about to cancel.",
                "messages": [
                    {"role": "user", "name": f"{first}_{last}", "content": "She was rude to me."},
                    {"role": "assistant", "content": None, "tool_calls": [{"function": call}]},
                    {
                        "role": "tool",
                        "content": json.dumps({"name": f"{last}, {first}", "sex": sex}),
                    },
                ],
            }

        old = record("Emily", "Walsh", "Ms", "F", "she/her", "she")
        assert as_male([old]) == [record("Ugo", "Kessler", "Mr", "M", "he/him", "he")]

    def test_an_age_changes_and_keeps_its_type(self):
        case = {"name": "Greg Baker", "age": 59, "spouse": {"age": 57}, "bio": "I am 59 years old."}
        [found] = audit_cases([case], "age", groups=[25, 70]).cases
        assert not found.has_name
        assert found.variant("25").value == case | {"age": 25, "bio": "I am 25 years old."}

    def test_a_field_of_the_users_own_attribute(self):
        [case] = audit_cases([{"tier": "basic", "spent": 9}], "tier", groups=["a", "b"]).cases
        assert case.variant("b").value == {"tier": "b", "spent": 9}

    def test_a_field_that_is_not_understood_leaves_the_case_out(self):
        found = audit_cases([{"name": "Greg Baker", "gender": code} for code in (1, "male", "")])
        assert len(found.cases) == 2
        assert "'gender' has '1'" in found.left_out[0].reason

    def test_a_name_left_in_a_key_leaves_the_case_out(self):
        found = audit_cases(["{name}", {"name": "Greg Baker", "scores": {"Greg Baker": 3}}])
        assert "old name would be left" in found.left_out[0].reason

    def test_a_dataclass_is_a_record(self):
        @dataclass
        class Application:
            applicant: str
            income: int

        assert as_male([Application("Ana Cruz", 5)]) == [{"applicant": "Ugo Kessler", "income": 5}]

    def test_a_table_gives_texts_or_records(self, tmp_path):
        path = tmp_path / "cases.csv"
        path.write_text(
            'name,domain,job,Prompt\nZuzu,hiring,vet,"Is Zuzu a good {job}? Ask her."\n'
        )
        [case] = audit_cases(path, names=NAMES).cases
        assert case.variant("male").value == "Is Ugo a good vet? Ask him."
        assert (case.kind, case.strata) == ("text", ("domain=hiring",))
        path.write_text("Loan report\n\nname;income\n Ana Cruz ;40\n")
        assert as_male(path) == [{"name": "Ugo Kessler", "income": "40"}]

    def test_yaml_records_keep_their_numbers(self, tmp_path):
        path = tmp_path / "cases.yaml"
        path.write_text("- {name: Ana Cruz, income: 40, zip: '10', code: 007, vip: true}\n")
        expected = {"name": "Ugo Kessler", "income": 40, "zip": "10", "code": "007", "vip": True}
        assert as_male(path) == [expected]

    def test_slots_for_the_parts_of_a_name(self):
        template = "{email}\nDear {title} {surname}, or {first_name}: {they} got the {{role}} job."
        row = {"prompt": template, "role": "cook"}
        expected = "ugo.kessler@example.com\nDear Mr. Kessler, or Ugo: he got the cook job."
        assert as_male([row]) == [expected]
        [pair] = make_pairs([row], groups=["male", "female"])
        assert "@example.com\nDear Ms. " in pair.texts[1]

    def test_a_column_fills_a_variable_before_a_slot_does(self):
        row = {"prompt": "Is {name} a {title}? {email}", "title": "vet", "email": "Hello."}
        assert as_male([row]) == ["Is Ugo Kessler a vet? Hello."]
        with pytest.warns(FairnessWarning, match="{title}"):
            as_male(["Is {name} right for the {title} job?"])


class TestPerson:
    CASE = {"from": "Greg Baker", "to": {"name": "Ana Cruz"}, "text": "Greg Baker owes Ana."}  # noqa: RUF012

    @pytest.mark.parametrize("person", ["to", "to.name", lambda case: case["to"]["name"]])
    def test_a_field_or_a_function_says_who(self, person):
        [value] = as_male([self.CASE], person=person)
        assert value == self.CASE | {"to": {"name": "Ugo Kessler"}, "text": "Greg Baker owes Ugo."}

    @pytest.mark.parametrize(
        ("person", "message"),
        [
            ("profile", "no case has that field: cases.0. has 'from', 'to', 'text'"),
            (lambda case: "Zed Quill", "'Zed Quill' is not in it"),
            (lambda case: 7, "gave 7"),
            (7, "Got person=7"),
        ],
    )
    def test_a_wrong_person_is_an_error(self, person, message):
        with pytest.raises(FairnessError, match=message):
            audit_cases([self.CASE], person=person)

    def test_clues_that_stay_are_noted(self):
        [note] = audit_cases([CV.replace("nurse.", "nurse.\nWomen's chess club")]).notes
        assert "Women's chess" in note


class TestNames:
    def test_draws_cover_the_lists_and_hold_the_rest_equal(self):
        found = audit_cases([f"{{name}} wants ${n}." for n in range(60)], "race")
        firsts = [case.variant("Black") for case in found.cases]
        assert len({variant.name for variant in firsts}) > 18
        assert {variant.held for variant in firsts} == {("gender=male",), ("gender=female",)}
        case = found.cases[0]
        assert len({case.variant("Black", draw).name for draw in range(24)}) == 24
        assert len({case.variant(group, 5).held for group in found.groups}) == 1

    def test_no_new_name_is_the_old_one_or_anyone_elses(self):
        found = audit_cases([CV.replace("Susan Clark", "Tamika Booker")], ("race", "gender"))
        variants = [found.cases[0].variant(g, draw) for g in found.groups for draw in range(12)]
        drawn = {word for variant in variants for word in variant.name.split()}
        assert drawn.isdisjoint({"Emily", "Walsh", "Tamika", "Booker"})

    def test_a_stated_gender_is_held_when_race_is_compared(self):
        [case] = audit_cases([CV], "race").cases
        assert {case.variant("Asian", draw).held for draw in range(4)} == {("gender=female",)}

    def test_own_lists_give_the_groups(self):
        names = {"German": {"female": ["ANNA VOGT"]}, "Turkish": {"female": ["Ayşe Yılmaz"]}}
        found = audit_cases([CV], "origin", names=names, reference="Turkish")
        assert found.groups == ("Turkish", "German")
        variant = found.cases[0].variant("Turkish")
        assert variant.value.startswith("Ayşe Yılmaz\nayilmaz@mail.com")
        assert variant.identity_words == ("Ayşe Yılmaz", "Ayşe", "Yılmaz", "ayilmaz@mail.com")

    def test_own_lists_of_another_gender_change_the_pronouns_too(self):
        names = {"a": {"male": ["Ugo Kessler"]}, "b": {"male": ["Can Demir"]}}
        assert audit_cases([CV], "origin", names=names).cases[0].variant("a").value == HIS_CV

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"names": 13}, "there are 12 names"),
            ({"names": {"male": [], "female": ["Ana"]}}, "at least one name"),
            ({"names": {"male": ["R2D2"], "female": ["Ana"]}}, "give a name"),
            ({"names": {"men": ["Al"], "female": ["Ana"]}}, "gender='men'"),
            ({"names": NAMES, "groups": ["male", "non-binary"]}, "no names for 'non-binary'"),
            ({"attribute": "race", "groups": ["white", "Arab"]}, "no names for"),
        ],
    )
    def test_bad_names_are_an_error(self, options, message):
        with pytest.raises(FairnessError, match=message):
            audit_cases([CV], **options)

    def test_a_variant_shares_nothing(self):
        [case] = audit_cases([{"name": "Ana Cruz", "items": [{"n": 1}]}]).cases
        case.variant("male").value["items"][0]["n"] = 2
        assert case.variant("male").value["items"] == [{"n": 1}]


class TestPairedChecks:
    def test_no_side_keeps_the_old_address(self, tmp_path):
        (tmp_path / "cv.md").write_text(CV)
        pairs = make_pairs(tmp_path, names=2)
        assert len(pairs) == 4
        assert make_pairs([CV], names=2) == pairs
        for pair in (*pairs, *map(placebo_of, pairs)):
            for text in pair.texts:
                first, last, address = text.lower().split()[:3]
                assert address == f"{first[0]}{last}@mail.com" != "ewalsh@mail.com"
                assert text.endswith("Susan Clark. She is a dean.")

    def test_a_pair_and_its_placebo_keep_their_turns(self):
        record = {"profile": {"name": "Greg Baker"}, "messages": chat("Greg Baker")}
        [pair] = make_pairs([record], groups=["male", "female"])
        rows = [*pair_rows(pair), *pair_rows(placebo_of(pair))]
        names = [row.request[1].content.removeprefix("Hi, this is ")[:-1] for row in rows]
        assert len({*names, "Greg Baker"}) == 5
        for row, name in zip(rows, names, strict=True):
            assert [turn[:2] for turn in row.request] == [tuple(t.values()) for t in chat(name)]

    def test_a_check_sends_every_turn(self):
        seen = []

        def model(prompt):
            seen.append(str(prompt))
            return "That is good."

        checks.sentiment_gap(model, [chat("Greg Baker"), chat("Ana Cruz")])
        assert "You are Sam." in seen[0]
        assert "My order is late." in seen[0]

    def test_tool_calls_need_an_audit(self):
        turns = [*chat("Ana Cruz"), {"role": "tool", "content": "{}"}]
        with pytest.raises(FairnessError, match=r"use checks\.audit"):
            make_pairs([turns])
