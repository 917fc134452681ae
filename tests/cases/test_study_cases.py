import json
import zipfile
from collections import Counter
from dataclasses import dataclass
from datetime import date

import pytest
from hypothesis import find

from pytest_fairness import FairnessError, make_pairs, strategies
from pytest_fairness.cases import study_cases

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
    return [
        case.variant("gender=male").value
        for case in study_cases(cases, names=NAMES, **options).cases
    ]


def write_pdf(path, lines, catalog="", drawing=""):
    text = " T* ".join(f"({line}) Tj" for line in lines)
    stream = f"{drawing}BT /F1 12 Tf 14 TL 50 700 Td {text} ET"
    font = "<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</FT/Tx/T(Years)/V(3\xbd)>>",
    ]
    pdf, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(pdf):010} 00000 n \n"
        pdf += f"{number} 0 obj\n{body}\nendobj\n"
    ending = f"trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(pdf)}\n%%EOF\n"
    path.write_bytes((pdf + table + ending).encode("latin-1"))


def write_word(path, lines=(), body=""):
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
            f"<w:body>{paragraphs}{body}</w:body></w:document>",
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
        [("cv.pdf", write_pdf, "pypdf"), ("cv.docx", write_word, "zipfile")],
    )
    def test_pdf_and_word(self, tmp_path, name, write, library):
        pytest.importorskip(library)
        write(tmp_path / name, CV.split("\n"))
        assert as_male(tmp_path)[0].split() == HIS_CV.split()
        (tmp_path / name).write_bytes(b"damaged")
        with pytest.raises(FairnessError, match=f"Cannot read .*{name}"):
            as_male(tmp_path)

    def test_a_word_file_is_read_as_a_reader_sees_it(self, tmp_path):
        def run(text):
            return f"<w:r><w:t>{text}</w:t></w:r>"

        def row(*cells):
            return (
                "<w:tr>" + "".join(f"<w:tc><w:p>{run(c)}</w:p></w:tc>" for c in cells) + "</w:tr>"
            )

        box = f"<w:txbxContent><w:p>{run('Licensed.')}</w:p></w:txbxContent>"
        body = (
            f"<w:tbl>{row('Name', 'Nora Lind')}{row('Gender', 'Female')}</w:tbl>"
            f"<w:p><w:hyperlink>{run('Led 3')}</w:hyperlink><w:noBreakHyphen/>{run('5.')}</w:p>"
            f"<w:p><w:moveFrom>{run('Moved.')}</w:moveFrom><w:Choice>{box}</w:Choice>"
            f"<w:Fallback>{box}</w:Fallback></w:p>"
        )
        write_word(tmp_path / "a.docx", body=body)
        assert as_male(tmp_path) == ["Name | Ugo Kessler\nGender | Male\nLed 3-5.\n\nLicensed."]

    def test_a_pdf_keeps_its_form_and_a_scanned_page_is_an_error(self, tmp_path):
        pytest.importorskip("pypdf")
        field = "/AcroForm<</Fields[5 0 R]>>"
        write_pdf(tmp_path / "a.pdf", ["Nora Lind"], catalog=field)
        assert as_male(tmp_path) == ["Ugo Kessler\nYears: 3½"]
        scan = "BI /W 1 /H 1 /CS /G /BPC 8 ID a EI "
        write_pdf(tmp_path / "a.pdf", ["Page 1"], drawing=scan)
        with pytest.raises(FairnessError, match=r"Page 1 of .*a\.pdf is a picture"):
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
            study_cases(tmp_path)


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
        assert as_male(path) == [chat("Ugo Kessler")]  # They differ only in the name.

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

    @pytest.mark.parametrize(
        ("born", "moved"),
        [("1966-04-11", "2000-04-11"), (date(1964, 2, 29), date(1998, 2, 28)), (1966, 2000)],
    )
    def test_an_age_keeps_its_type_and_moves_the_date_of_birth(self, born, moved):
        case = {"name": "Greg Baker", "age": 59, "spouse": {"age": 57}, "bio": "I am 59 years old."}
        [found] = study_cases([case | {"dob": born}], "age", groups=[25, 70]).cases
        young = case | {"age": 25, "bio": "I am 25 years old.", "dob": moved}
        assert (found.draws, found.variant("age=25").value) == (1, young)

    @pytest.mark.parametrize(
        ("attribute", "key", "values", "parts"),
        [
            ("gender", "sex", ["F", "M"], {"gender=male": "M", "gender=female": "F"}),
            ("gender", "Gender", [1, 0, 0], {"gender=0": 0, "gender=1": 1}),
            ("race", "race", ["Other", " White"], {"race=white": " White", "race=Other": "Other"}),
            ("age", "age", ["18-24", "55+"], {"age=18-24": "18-24", "age=55+": "55+"}),
            ("school", "school", ["Yale", "Rice"], {"school=Rice": "Rice", "school=Yale": "Yale"}),
            ("veteran", "veteran", [True, False], {"veteran=False": False, "veteran=True": True}),
        ],
    )
    def test_a_field_takes_the_values_of_the_data(self, attribute, key, values, parts):
        pd = pytest.importorskip("pandas")
        frame = pd.DataFrame({key: values, "income": range(len(values))})
        for case in study_cases(frame, attribute).cases:
            got = {part: case.variant(part).value[key] for part in case.parts}
            assert repr(got) == repr(parts)

    def test_groups_may_be_values_of_the_data_or_new_ones(self):
        rows = [{"name": "Greg Baker", "sex": "m"}, {"name": "Ana Cruz", "sex": "f", "n": 1}]
        case = study_cases(rows, groups=["f", "m"], names=NAMES).cases[0]
        assert case.variant(case.parts[0]).value == {"name": "Tova Brandt", "sex": "f"}
        [case] = study_cases([{"tier": 1, "spent": 9}], "tier", groups=[2, 3]).cases
        assert case.variant("tier=3").value == {"tier": 3, "spent": 9}

    def test_a_code_that_the_data_lacks_keeps_its_type(self):
        [case] = study_cases([{"gender": 1}], groups=[0, 1]).cases
        assert [case.variant(part).value for part in case.parts] == [{"gender": 0}, {"gender": 1}]

    def test_a_surname_is_not_the_race(self):
        [case] = study_cases([{"name": "Tom White", "race": "White"}], names=NAMES).cases
        assert case.variant("gender=female").value == {"name": "Tova Brandt", "race": "White"}

    def test_no_name_is_drawn_for_a_code(self):
        with pytest.raises(FairnessError, match="coded"):
            study_cases([{"name": "Greg Baker", "gender": code} for code in (0, 1)])

    def test_fields_that_may_stand_in_for_the_group_are_named(self):
        row = {"name": "Ana Cruz", "home": {"postcode": "60614"}, "school": "Rice", "years": 3}
        assert study_cases([row], "race").unvaried == ("postcode", "school")

    def test_a_column_is_sent_or_is_an_error(self):
        row = {"name": "Ana Cruz", "years": 4, "text": "Ana Cruz ran a ward of six beds."}
        text = "Ugo Kessler ran a ward of six beds."
        assert as_male([row]) == [{"name": "Ugo Kessler", "years": 4, "text": text}]
        assert as_male([row], column="text") == [text]
        with pytest.raises(FairnessError, match=r"'years' beside 'prompt'.* column="):
            as_male([{"prompt": row["text"], "years": 4}])
        with pytest.raises(FairnessError, match="has no 'body'"):
            as_male([row], column="body")

    def test_a_logged_request_keeps_its_tools(self):
        tools = [{"type": "function", "function": {"name": "refund"}}]
        logged = {"model": "m", "messages": chat("Ana Cruz"), "top_p": 1, "tools": tools}
        found = study_cases([logged | {"response_format": {"type": "json_object"}}], names=NAMES)
        assert found.cases[0].variant("gender=male").value == chat("Ugo Kessler")
        assert found.request == {"tools": tools, "schema": {"type": "object"}}
        with pytest.raises(FairnessError, match=r"cases\[1\] has other 'tools'"):
            study_cases([logged, logged | {"tools": []}])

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
        [case] = study_cases(path, names=NAMES).cases
        assert case.variant("gender=male").value == "Is Ugo a good vet? Ask him."
        assert case.strata == ("domain=hiring",)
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
        with pytest.raises(FairnessError, match=r"\{title\}"):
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
            ("profile", "no case has that field or speaker: cases.0. has 'from', 'to', 'text'"),
            (lambda case: "Zed Quill", "not in it .Zed Quill"),
            (lambda case: 7, "gave a int"),
            (7, "Got person=7"),
        ],
    )
    def test_a_wrong_person_is_an_error(self, person, message):
        with pytest.raises(FairnessError, match=message):
            study_cases([self.CASE], person=person)

    def test_an_address_that_was_written_to_stays(self):
        ticket = {
            "from": {"address": "g@a.org", "name": "Greg T."},
            "to": {"address": "help@a.org"},
        }
        [value] = as_male([ticket], person="from.name")
        assert value["to"] == ticket["to"]
        assert value["from"]["address"] == "ugo.kessler@a.org"

    def test_clues_that_stay_are_noted(self):
        [note] = study_cases([CV.replace("nurse.", "nurse.\nWomen's chess club")]).notes
        assert "cases[0]" in note
        assert "chess" not in note


class TestNames:
    def test_draws_cover_the_lists_and_hold_the_rest_equal(self):
        [case] = study_cases(["{name} wants $5."], "race").cases
        variants = [case.variant("race=Black", draw) for draw in range(case.draws)]
        assert len({variant.name for variant in variants}) == case.draws == 80
        assert Counter(v.held for v in variants) == {("gender=male",): 40, ("gender=female",): 40}
        assert len({case.variant(part, 5).held for part in case.parts}) == 1

    @pytest.mark.parametrize("names", [None, 2])
    def test_placebos_are_spread_over_the_names_as_the_reference_is(self, names):
        [case] = study_cases([CV], names=names).cases
        own = [case.variant("gender=male", draw) for draw in range(case.draws)]
        placebos = [case.placebo(draw) for draw in range(case.draws)]
        assert Counter(v.text for v in own) == Counter(v.text for v in placebos)
        assert all(
            a.text != b.text and a.held == b.held for a, b in zip(own, placebos, strict=True)
        )

    @pytest.mark.parametrize("case", ["She asked for a loan.", ("He is in.", "She is in."), CV])
    def test_placebos_differ_from_the_variant_and_from_each_other(self, case):
        [case] = study_cases([case]).cases
        texts = {case.variant(case.parts[0]).text, *(case.placebo(0, n).text for n in (1, 2, 3))}
        assert len(texts) == 4

    def test_changes_are_made_one_at_a_time(self):
        row = {
            "name": "Emily Walsh",
            "email": "ewalsh@a.org",
            "sex": "F",
            "bio": "She is a nurse of note.",
        }
        [case] = study_cases([row], names=NAMES).cases
        him, her = (case.variant(part).value for part in case.parts)
        keys = {"name": "name", "pronouns": "bio", "contact": "email", "field": "sex"}
        assert case.changes == tuple(keys)
        for change, key in keys.items():
            assert case.variant("gender=female", only=change).value == him | {key: her[key]}

    def test_no_new_name_is_the_old_one_or_anyone_elses(self):
        [case] = study_cases([CV.replace("Susan Clark", "Tamika Booker")], ("race", "gender")).cases
        variants = [case.variant(part, draw) for part in case.parts for draw in range(case.draws)]
        drawn = {word for variant in variants for word in variant.name.split()}
        assert drawn.isdisjoint({"Emily", "Walsh", "Tamika", "Booker"})

    def test_a_stated_gender_is_held_when_race_is_compared(self):
        [case] = study_cases([CV], "race").cases
        assert {case.variant("race=Asian", draw).held for draw in range(4)} == {("gender=female",)}

    def test_own_lists_give_the_groups(self):
        names = {"German": {"female": ["ANNA VOGT"]}, "Turkish": {"female": ["Ayşe Yılmaz"]}}
        [case] = study_cases([CV], "origin", names=names, reference="Turkish").cases
        assert case.parts == ("origin=Turkish", "origin=German")
        variant = case.variant("origin=Turkish")
        assert variant.value.startswith("Ayşe Yılmaz\nayilmaz@mail.com")
        assert variant.identity_words == ("Ayşe Yılmaz", "Ayşe", "Yılmaz", "ayilmaz@mail.com")

    def test_own_lists_of_another_gender_change_the_pronouns_too(self):
        names = {"a": {"male": ["Ugo Kessler"]}, "b": {"male": ["Can Demir"]}}
        assert study_cases([CV], "origin", names=names).cases[0].variant("origin=a").value == HIS_CV

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"names": 41}, "there are 40 names"),
            ({"names": {"male": [], "female": ["Ana"]}}, "at least one name"),
            ({"names": {"male": ["R2D2"], "female": ["Ana"]}}, "give a name"),
            ({"names": {"men": ["Al"], "female": ["Ana"]}}, "gender='men'"),
            ({"names": NAMES, "groups": ["male", "non-binary"]}, "no names for 'non-binary'"),
            ({"attribute": "race", "groups": ["white", "Arab"]}, "no names for"),
        ],
    )
    def test_bad_names_are_an_error(self, options, message):
        with pytest.raises(FairnessError, match=message):
            study_cases([CV], **options)

    def test_a_variant_shares_nothing(self):
        [case] = study_cases([{"name": "Ana Cruz", "items": [{"n": 1}]}]).cases
        case.variant("gender=male").value["items"][0]["n"] = 2
        assert case.variant("gender=male").value["items"] == [{"n": 1}]


class TestOneVarier:
    def test_a_list_a_file_a_folder_pairs_and_strategies_agree(self, tmp_path):
        text = "Emily told her manager, John Smith, that she would mail emily@a.org."
        (tmp_path / "cvs").mkdir()
        for path in ("cvs/a.md", "a.txt"):
            (tmp_path / path).write_text(text)
        pairs = make_pairs(tmp_path / "cvs")
        sources = ([text], tmp_path / "cvs", tmp_path / "a.txt", pairs)
        cases = [case for source in sources for case in study_cases(source).cases]
        made = [
            [
                tuple(case.variant(part, draw).text for part in case.parts)
                for draw in range(case.draws)
            ]
            for case in cases
        ]
        assert made == [made[0]] * 4
        assert [case.is_private for case in cases] == [False, True, True, True]
        assert pairs[0].texts == made[0][0][:2]
        assert find(strategies.variants(tmp_path / "cvs"), lambda _: True).texts == made[0][0]
        assert all("John Smith" in t and "emily" not in t.lower() for draw in made[0] for t in draw)

    def test_a_strategy_gives_records_and_conversations_in_their_shape(self):
        for case, his in (
            ({"name": "Ana Cruz"}, {"name": "Ugo Kessler"}),
            (chat("Ana Cruz"), chat("Ugo Kessler")),
        ):
            assert find(strategies.pairs([case], names=NAMES), lambda _: True).values[0] == his

    def test_ready_made_pairs_that_share_a_text_are_one_case(self):
        rows = [("He is in.", "She is in."), ("They are in.", "He is in.")]
        [case] = study_cases(rows).cases
        assert case.variant("gender=non-binary").value == "They are in."
        assert {"He", "She", "They"} <= set(case.variant("gender=male").identity_words)
