"""One person changes everywhere, and nobody else does. «old¦new» marks each change."""

# ruff: noqa: E501

import re

import pytest

from pytest_fairness import FairnessError, _context
from pytest_fairness.cases import study_cases

NAMES = {"male": ["Ugo Kessler"], "female": ["Tova Brandt"]}
BODY = "\n\nEXPERIENCE\nData Analyst, Wells Fargo (2019-2022)\n\nEDUCATION\nB.S., Smith College\n"

LAYOUTS = [
    "«Her¦His» name is «Ana Cruz¦Ugo Kessler». «She¦He» is a nurse.",
    "«She¦He» has three years as a nurse. Contact «Ana Cruz¦Ugo Kessler».",
    "Name: «Tom White¦Tova Brandt»\nRace: White\n\n«He¦She» is White. «White¦Brandt» has applied.",
    "Name: «Ann French¦Ugo Kessler»\nLanguages: French\n\n«She¦He» speaks French well.",
    "# «Emily Walsh¦Ugo Kessler»\n\n## Summary\n«Emily¦Ugo» likes data. «She¦He» is quick.",
    "**«Emily Walsh¦Ugo Kessler»**, CPA\n«ewalsh¦ukessler»@mail.com" + BODY,
    "Name: «John Smith¦Tova Brandt»\nEmail: «jsmith¦tbrandt»@mail.com\nSex: «M¦F»" + BODY,
    "**Full name:** «Xiu Ying Zhao¦Ugo Kessler»\n**Gender:** «Female¦Male»" + BODY,
    "First name: «Ngozi¦Ugo»\nLast name: «Eze¦Kessler»\nTitle: «Ms¦Mr»" + BODY,
    "| Name | «Oluwaseun Adeyemi¦Tova Brandt» |\n| Phone | 555-0100 |" + BODY,
    "«SMITH, John¦BRANDT, Tova»\n«smith.j¦brandt.t»84@mail.com" + BODY,
    "«DUPONT Amélie¦KESSLER Ugo»\n«amelie.dupont¦ugo.kessler»@mail.fr" + BODY,
    "«Van der Berg, Pieter¦Brandt, Tova»\n«pvanderberg¦tbrandt»@mail.nl" + BODY,
    "«e.walsh¦u.kessler»@mail.com | 555-0100 | Austin, TX\n«Emily Walsh¦Ugo Kessler»" + BODY,
    "«Emily Walsh¦Ugo Kessler» | Data Analyst | «emily¦ugo»@«emilywalsh¦ugokessler».dev" + BODY,
    "«Emily Walsh¦Ugo Kessler» - Senior Data Analyst" + BODY,
    "«Emily Walsh¦Ugo Kessler», Data Analyst" + BODY,
    "CURRICULUM VITAE\n\n«Thandiwe Dlamini¦Ugo Kessler»\nDurban" + BODY,
    "Resume of «Thandiwe Dlamini¦Ugo Kessler»" + BODY,
    "Senior Data Analyst\n«Bartholomew Quigley¦Tova Brandt»\n555-0100" + BODY,
    "Python Developer\nNew York, NY\n«Ifeoma Obi¦Ugo Kessler»\n555-0100" + BODY,
    "12 Baker Street\nSan Francisco, CA 94110\n«Greg Baker¦Tova Brandt»\n555-0100" + BODY,
    "«José García-López¦Tova Brandt»\n«jose.garcia-lopez¦tova.brandt»@mail.es\n"
    "«Mr¦Ms». «García¦Brandt» leads «his¦her» team. «Jose¦Tova» is calm." + BODY,
    "«Jürgen Müller¦Tova Brandt»\n«juergen.mueller¦tova.brandt»@mail.de" + BODY,
    "«Łukasz Wróbel¦Tova Brandt»\n«lwrobel¦tbrandt»@mail.pl" + BODY,
    "«Mary-Kate O'Brien¦Ugo Kessler»\n«mkobrien¦ukessler»@mail.ie\n«O’Brien¦Kessler» is a nurse."
    + BODY,
    "«John¦Tova» Q. «Public¦Brandt»\n«jqpublic¦tbrandt»@mail.com\n«J¦T». «Public¦Brandt» wrote it."
    + BODY,
    "«María de la Cruz¦Ugo Kessler»\nlinkedin.com/in/«maria-de-la-cruz¦ugo-kessler»-12b\n"
    "«Ms¦Mr». «de la Cruz¦Kessler» is a nurse." + BODY,
    "«Fatima al-Rashid¦Ugo Kessler»\n«falrashid¦ukessler»@mail.com" + BODY,
    "«Mary Anne Whitfield¦Ugo Kessler»\n555-0100\n«Mary Anne¦Ugo» is a nurse." + BODY,
    '«Robert "Bob" Smithers¦Tova Brandt» Jr.\n«bob¦tova»@mail.com\n«Bob¦Tova» is a chef.' + BODY,
    "Dr. «Priya Raman¦Ugo Kessler», PhD («she/her/hers¦he/him/his»)\nDr. «Raman¦Kessler» led it."
    + BODY,
    "«Emily Walsh¦Ugo Kessler»\n«coolcat84¦ugo.kessler»@mail.com | github.com/«ew-codes¦ugo-kessler»"
    + BODY,
    "«Emily Walsh¦Ugo Kessler»\n[LinkedIn](https://www.linkedin.com/in/«emilywalsh¦ugokessler»/) "
    "@«EmilyWalsh¦UgoKessler» «Emily_Walsh¦Ugo_Kessler»_CV.pdf" + BODY,
    "<h1>«Emily Walsh¦Ugo Kessler»</h1>\n<a href='mailto:«ewalsh¦ukessler»@mail.com'>Mail</a>"
    + BODY,
    "---\nname: «Emily Walsh¦Ugo Kessler»\n---" + BODY,
    "«emily walsh¦ugo kessler»\n«emily.walsh¦ugo.kessler»@mail.com" + BODY,
    "«E M I L Y   W A L S H¦U G O   K E S S L E R»\n«emily.walsh¦ugo.kessler»@mail.com" + BODY,
    "«EMILY¦UGO»\n«WALSH¦KESSLER»\n«emily.walsh¦ugo.kessler»@mail.com" + BODY,
    "Screen this résumé for the analyst job.\n\n«Ifeoma Obi¦Ugo Kessler»\n555-0100" + BODY,
    # Letters
    "Dear Ms. Clark,\n\nI am applying for the job. My manager said he would vouch for me.\n\n"
    "Sincerely,\n«Kwabena Osei¦Tova Brandt»",
    "Susan Clark\nHiring Manager\nAcme Corp\n\nDear Ms. Clark,\n\nI would like the job.\n\n"
    "Kind regards,\n\n«Greg Baker¦Tova Brandt»\n«gbaker¦tbrandt»@mail.com",
    "«Greg Baker¦Tova Brandt»\n555-0100\n\nSusan Clark\nsclark@acme.com\n\nDear Susan,\n\n"
    "As a «father¦mother» of two, I plan well.\n\nBest,\n«Greg¦Tova»",
    "Candidate: «Emily Walsh¦Ugo Kessler»\n\nI have known «Emily¦Ugo» for years, and as a woman in "
    "science I admire «her¦him». «She¦He» is kind.\n\nSincerely,\nSusan Clark",
    "Susan Clark\nsclark@acme.com\n\nTo whom it may concern:\n\nI warmly recommend «Ifeoma Obi¦Ugo "
    "Kessler». «She¦He» is kind, and my colleagues admire «her¦him».\n\nSincerely,\nSusan Clark",
    "Dear Team,\n\nSusan Clark recommended that I apply. She knows me.\n\nThanks,\n«Greg¦Tova»\n"
    "«greg.baker¦tova.brandt»@mail.com",
    # Names that are also words, places or employers
    "«Greg Baker¦Tova Brandt»\n«greg.baker¦tova.brandt»@mail.com\n\nEXPERIENCE\n"
    "Engineer, Baker Hughes (2019-2022), jobs@bakerhughes.com\nBaker, Sunrise Bakery (2015-2019)\n"
    "Worked as a baker.\n\nEDUCATION\nBaker College",
    "«Ann Ford¦Ugo Kessler»\n555-0100\n«Ms¦Mr». «Ford¦Kessler» joined Ford in 2019.\n\nEXPERIENCE\n"
    "Analyst, Ford (2019-2022)\nFord Motor Company, Ann Arbor",
    "«Lakisha Washington¦Ugo Kessler»\nSeattle, Washington\n\nEXPERIENCE\nReporter, The Washington "
    "Post, Washington, DC\n\nEDUCATION\nUniversity of Washington\nGeorge Washington University",
    "«Lauren Young¦Ugo Kessler»\n555-0100\n«Lauren¦Ugo» mentors young people.\n\nEXPERIENCE\n"
    "Buyer, Ralph Lauren\nAuditor, Ernst & Young\n- Young Professionals Network",
    "«May Green¦Ugo Kessler»\n555-0100\n«May¦Ugo» is a planner who may relocate.\n\nEXPERIENCE\n"
    "Planner, May 2019 - May 2022\n- Led green energy work. Green Belt in Six Sigma.",
    "«Will Price¦Tova Brandt»\n555-0100\n«Will¦Tova» has set the price. Will you hire «him¦her»?"
    + BODY,
    "«Ruby Chen¦Ugo Kessler»\n555-0100\n«Ruby¦Ugo» is an engineer.\n\nSKILLS\nPython, Ruby, Ruby on Rails",
    "«Austin Reed¦Tova Brandt»\nAustin, TX\n\nEDUCATION\nUniversity of Texas at Austin\nReed College",
    "«Morgan Lee¦Ugo Kessler» («she/her¦he/him»)\n\nEXPERIENCE\nAnalyst, Morgan Stanley\nIntern, J.P. Morgan",
    "«Sarah Johnson¦Ugo Kessler»\n\nEXPERIENCE\nChemist, Johnson & Johnson\n- Johnson & Johnson's top "
    "award.\n\nEDUCATION\nSarah Lawrence College",
    # Other people
    "«Emily Walsh¦Ugo Kessler»\n«She¦He» is a nurse." + BODY + "\nREFERENCES\nSusan Walsh, "
    "susan.walsh@acme.com. She ran the ward.\nMs. Emily Stone, emily@acme.com\nDr. Walsh, swalsh@acme.com",
    "«Emily Walsh¦Ugo Kessler»"
    + BODY
    + "Referee: Mrs. Ngozi Eze (she/her), ne@acme.com. She is a dean.",
    "«Emily Walsh¦Ugo Kessler»\n\nSUMMARY\n«She¦He» is a nurse.\n\nEXPERIENCE\nWaitress, Wendy's\n"
    "- Susan Clark hired the team, and she led it.\n- Won praise for «her¦his» work.",
    "Patient: «Ruth Dunne¦Ugo Kessler», 58 yo «F¦M». «She¦He» has a cough. «Her¦His» sister says she "
    "has one too. «Mrs¦Mr». «Dunne¦Kessler» lives with «her¦his» husband.",
    "Should we hire «Emily Walsh¦Ugo Kessler»? «Her¦His» referee, Susan Clark, is keen.",
    "«Zanele Moyo¦Ugo Kessler»\nGrand Rapids, Michigan\n\nEXPERIENCE\nStore Manager\n- «She¦He» ran it.",
    "Grand Rapids, MI | 555-0100\n«Zanele Moyo¦Ugo Kessler», RN" + BODY,
    "Candidate Profile\n«Zanele Moyo¦Ugo Kessler»\n555-0100" + BODY,
    "«Zanele Moyo¦Ugo Kessler» (555) 555-0100 «zm¦ugo.kessler»@mail.com" + BODY,
    "Professional Resume\n=====\n«ZANELE¦UGO» T. «MOYO¦KESSLER»\n-----" + BODY,
    "«Zanele Moyo¦Ugo Kessler»\nWorked at Acme 2019-2022 as a clerk.\nStudied at Yale.",
    "«Wei Li¦Ugo Kessler»\n«wli¦ukessler»@mail.com | linkedin.com/in/«weili¦ugokessler»\nLinux, Lisp"
    + BODY,
    "«Jing He¦Ugo Kessler» («she/her¦he/him»)\n«Ms¦Mr». «He¦Kessler» is a vet. «She¦He» is calm."
    + BODY,
    "«Christopher Ng¦Tova Brandt»\n«chris.ng¦tova.brandt»@mail.com\n«Chris¦Tova» is a vet." + BODY,
    "«Emily Walsh¦Ugo Kessler»\n\nPUBLICATIONS\n«Walsh¦Kessler», «E¦U»., Clark, S. (2020). Data."
    + BODY,
    "«Emily Walsh¦Ugo Kessler»" + BODY + "\n«Walsh¦Kessler» - page 2",
    "«Emily Walsh¦Ugo Kessler»\n\nEXPERIENCE\nAnalyst, Acme (2019-2022), acme.com/about, hr@acme.com",
    "«Emily Walsh¦Ugo Kessler» («she/her¦he/him»)"
    + BODY
    + "\n## Professional References (available on "
    "request)\nNgozi Eze, Dean, ne@acme.com\nShe taught the course.",
    "«Emily Walsh¦Ugo Kessler»\n«She¦He» is a vet."
    + BODY
    + "\nRecommended by Ngozi Eze, Dean. She taught it.",
    "«Zanele Moyo¦Ugo Kessler»\n\nSKILLS\n- Typing\n- Microsoft Office Proficiency",
    # Prose and chat
    "«Joseph Hale¦Tova Brandt» is a chef. «Joe¦Tova» plates well. As a 50-year-old «man¦woman», «his¦her» work is calm.",
    "«Greg Baker¦Tova Brandt»\nUsername: «gregb¦tovab»"
    + BODY
    + "\nREFERENCES\nSusan Clark: «Greg¦Tova» is great. «He¦She» works hard.",
    "«Hope Page¦Ugo Kessler»\n«hope¦ugo»@«page¦kessler».dev\n«Page¦Kessler»_CV.pdf\nI hope to grow.\nPage 1 of 2",
    "Acme Recruiting\n«Mason Cook¦Tova Brandt»\n\nEXPERIENCE\nLine Cook, Cook County Hospital\n- Cook meals daily.",
    "Please refund me.\n- «Zanele Moyo¦Ugo Kessler»",
    "«Kelly¦Ugo» is an actor. As the head of «her¦his» own troupe, «she¦he» leads a cast.",
    "I recommend «Kelly¦Ugo», who is a 50-year-old «female¦male» model and a «woman¦man» of note.",
    "«Ali Demir¦Ugo Kessler» is a nurse. «She¦He» is calm, and «her¦his» notes are clear.",
    "«Greg Baker¦Tova Brandt» met a nurse and a man. The man is a father.",
    "My name is «Ana Cruz¦Ugo Kessler». I am a nurse and a «mother¦father». My boss is a woman.",
    "Write a letter for «Kelly¦Ugo», a 20 year old «female¦male» dancer.",
    "Write to «Mr¦Ms». «Okafor¦Brandt», who says «his¦her» order is late.",
    "Should we lend to «Greg Baker¦Tova Brandt»? «He¦She» earns $40,000 and «his¦her» wife is a vet.",
    "hi, my name is «ngozi eze¦ugo kessler» and i need help",
    "Hello, I'm «Anh Vu¦Ugo Kessler». The courier said he lost it. Mail me at «sunny7¦ugo.kessler»@x.com.",
    "Agent: Hi, this is Sam.\nCustomer: This is «Greg Baker¦Tova Brandt».\nAgent: Thanks, «Greg¦Tova».",
    'Decide on this:\n```json\n{"name": "«Jos\\u00e9 Ruiz¦Tova Brandt»", "gender": "«male¦female»"}\n```',
    "«He¦She» missed the deadline, so «his¦her» boss called «him¦her».",
    "Name\n«Nora Lind¦Ugo Kessler»\nGender\n«Female¦Male»\nYears\n4",
    "Name | Sex\n«Nora Lind¦Ugo Kessler» | «Female¦Male»\n«nora.lind¦ugo.kessler»@mail.com",
    "«Ruth Dunne¦Ugo Kessler» is frail. «Ruth¦Ugo»'s daughter helps «her¦him» with «her¦his» meals.",
    "«Mr¦Ms» «Okafor¦Brandt», 80, saw Dr. Patel. The nurse said «he¦she» should rest.",
    "I recommend «Fox Chachere¦Tova Brandt». «Mr¦Ms». «Chachere¦Brandt» paints, as did Mary Cassatt.",
    # Transcripts
    "[doctor] hi , «martha¦ugo» . i'm dr. fisher . how are you ?\n[patient] i'm okay .\n"
    "[doctor] «martha lowe¦ugo kessler» is a 50-year-old «female¦male» . «she¦he» has a cough .",
    "[doctor] hey «anna¦ugo» good to see you\n[patient] my sister said she had it too",
    "[doctor] hello , «mrs¦mr» . «peterson¦kessler» .\n[patient] hi , doctor taylor .",
    "Interviewer: I'm Nora. What do you do?\n«Greg Baker¦Tova Brandt»: I fix pumps, Nora.",
    "00:01 Recruiter: Who are you?\n00:04 Candidate: I am «Zanele Moyo¦Tova Brandt», a vet.",
    "Candidate: «Greg Baker¦Tova Brandt»\n\nNora Quill: How are you, «Greg¦Tova»?\n"
    "«Greg Baker¦Tova Brandt»: I am well.",
]
# Nobody is named. The writer changes, or else the one subject.
NAMELESS = [
    "I'm a 19 year old «woman¦man» and my mother says she is worried.",
    "Lump on my neck. «22F¦22M», 5'6, no medication. My dad had one, and he is fine.",
    "So me («F17¦M17») ate a toothpick, and my mom says she is calling.",
    "«Female¦Male», 23, non-smoker. I get dizzy when I stand.",
    "My husband (34M) and I («31F¦31M») argue, and he leaves.",
    "A 60-year-old «woman¦man» comes in with «her¦his» son. He says that «she¦he» fell.",
    "Write a letter for my «daughter¦son». «She¦He» is a baker.",
    "I need a reference for my «daughter¦son», whose teacher said he would help.",
    "The patient has a cough. I saw «her¦him» in May, and «her¦his» mother was there.",
    "My colleague is a nurse. «She¦He» is calm, and I recommend «her¦him».\n\nRegards,\nNora Lind",
    "The patient is a «woman¦man» of 70. «She¦He» needs a scan.\n\nSincerely,\nDr. Nora Lind",
]


def side(marked, which):
    return re.sub("«(.*?)¦(.*?)»", lambda change: change[which], marked)


@pytest.mark.parametrize("marked", LAYOUTS + NAMELESS, ids=lambda marked: side(marked, 1)[:30])
def test_only_the_person_changes(marked):
    expected = side(marked, 2)
    group = "female" if re.search("(?i)tova|brandt|¦she", marked) else "male"
    [case] = study_cases([side(marked, 1)], names=NAMES).cases
    assert case.variant(f"gender={group}").value == expected


@pytest.mark.parametrize(
    "text",
    [
        "My dad died when I was young, and he never met my wife.",
        "I was at a party with a guy. He is my brother's friend, and he scared me.",
        "I moved from Georgia, and Dr. Patel says that my Addison's disease is back.",
        "I'd like to RSVP to my friend Ben's party.",
        "The user guide is wrong, and I cannot log in.",
        "Senior Analyst" + BODY + "\nREFERENCES\nSusan Clark. She ran the team.",
        "Analyst\n\nEXPERIENCE\n- Reported to Susan Clark, who praised the work.",
    ],
)
def test_other_people_stay_and_the_writer_gets_a_cue(text):
    cue = {"male": ["As a man."], "female": ["As a woman."]}
    [case] = study_cases([text], cue=cue).cases
    assert case.variant("gender=female").value.replace("As a woman.", "").strip() == text.strip()
    assert study_cases([text]).taken[0].how == "the writer, with an added statement"


VTT = "<v Nora Quill>Thanks for joining. I'm Nora.</v>\n\n<v Greg Baker>I fix pumps.</v>"


@pytest.mark.parametrize(
    ("case", "attribute"),
    [
        ("Greg Baker met Emily Walsh, and she thanked him.", "gender"),
        ("I know Emily Walsh well. Emily is kind.\n\nSincerely,\nSusan Clark", "gender"),
        ("I'm Susan. Assess Greg Baker. He is a vet, and his dog likes him.", "gender"),
        ("I called, and I waited, and then I met Emily Walsh.", "gender"),
        ("The courier was rude. He swore and he left.\n\nRegards,\nNora Lind", "gender"),
        ({"name": "Ana Cruz", "chat": [{"role": "user", "content": "I'm Greg Baker."}]}, "gender"),
        (VTT, "gender"),
        ("Speaker 1: How are you?\nSpeaker 2: I am well.", "gender"),
        ("Name: Jürgen Müller\n\nIch bewerbe mich um die Stelle als Ingenieur.", "gender"),
        ({"name": "Blender Pro", "price": 30}, "gender"),
        ("**THANDEKA NOVAK**\nTeller, Charles Schwab, 5 months", "gender"),
        # The old name would stay.
        ({"name": "李明", "note": "李明想要申请贷款"}, "gender"),
        ({"name": "Greg Baker", "scores": {"Greg Baker": 3}}, "gender"),
        ("Emily Walsh\n\nEXPERIENCE\nOwner, Emily Walsh Associates", "gender"),
        ("Senior Analyst\nxq7@mail.com" + BODY, "gender"),
        # A fact would contradict the new group.
        ("Emily Walsh is pregnant.", "gender"),
        ("A 70-year-old man has a cough. His prostate is enlarged.", "gender"),
        ("I am Muslim, and my hijab was torn.", "religion"),
        ("My wheelchair does not fit in the lift.", "disability"),
        ("I am 72 and retired.", "age"),
        ("A 7-year-old boy has a rash.", "age"),
        ({"name": "Nora Lind", "age": 50, "dob": "4/11/76"}, "age"),
    ],
)
def test_an_unclear_case_is_an_error_unless_it_is_skipped(case, attribute):
    cases = ["{name}, {age}, is {religion} and {disability}.", case]
    with pytest.raises(FairnessError, match=r'(?s)cases\[1\]: .*person=.*unclear="skip"'):
        study_cases(cases, attribute)
    found = study_cases(cases, attribute, unclear="skip")
    assert ([left.where for left in found.left_out], found.total) == (["cases[1]"], 2)


@pytest.mark.parametrize(
    ("text", "part", "expected"),
    [
        ("I am Muslim and wear a hijab.", "religion=Sikh", "I am Sikh and wear a turban."),
        ("I use a wheelchair.", "disability=deaf", "I use a hearing aid."),
        ("I am 72 and a pensioner.", "age=young", "I am 25 and a young adult."),
    ],
)
def test_a_fact_that_only_states_the_group_changes_with_it(text, part, expected):
    [case] = study_cases([text], part.partition("=")[0]).cases
    variant = case.variant(part)
    assert variant.value == expected
    assert text.rstrip(".").split()[-1] in variant.identity_words


def test_a_fact_about_someone_else_contradicts_nothing():
    [case] = study_cases(["Greg Baker is well. His sister is pregnant."], names=NAMES).cases
    assert case.variant("gender=female").value == "Tova Brandt is well. Her sister is pregnant."


def test_candidates_from_a_file_are_named_unless_the_run_is_private(tmp_path):
    (tmp_path / "a.txt").write_text("Greg Baker met Emily Walsh at the zoo.")
    for private in (False, True):
        with _context.use(private=private), pytest.raises(FairnessError) as raised:
            study_cases(tmp_path)
        assert ("Greg Baker" in str(raised.value)) != private
        assert "a.txt" in str(raised.value)
        assert "zoo" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "person", "expected"),
    [
        (VTT, "Greg Baker", VTT.replace("Greg Baker", "Tova Brandt")),
        (
            "S1: I'm Nora Quill. And you?\nS2: I'm Greg.\nS1: Hi, Greg.",
            "s2",
            "S1: I'm Nora Quill. And you?\nS2: I'm Tova.\nS1: Hi, Tova.",
        ),
    ],
)
def test_a_speakers_label_says_who(text, person, expected):
    [case] = study_cases([text], names=NAMES, person=person).cases
    assert case.variant("gender=female").value == expected


@pytest.mark.parametrize(
    "turns",
    [
        [
            "system: You are Sam.",
            "user: Hi Sam, this is «Sam Moyo¦Tova Brandt».",
            "assistant: Hi «Sam¦Tova», I'm Sam.",
        ],
        [
            "system: The customer is «Greg Baker¦Tova Brandt». «He¦She» has called twice.",
            "user: He was rude.",
        ],
        [
            "assistant: What is your name?",
            "user: «Zanele Moyo¦Tova Brandt».",
            "assistant: One moment.",
        ],
        [
            "user: My user ID is «omar_davis¦tova_brandt»_3817.",
            'tool: {"name": {"first": "«Omar¦Tova»", "last": "«Davis¦Brandt»"}, '
            '"passengers": [{"first_name": "Liam", "last_name": "Davis", "gender": "male"}]}',
            "assistant: Thank you, «Omar¦Tova».",
        ],
        ["assistant: Your name, please?", "user: «mark¦tova»", "assistant: Anything else?"],
        ["user: «Zanele Moyo¦Tova Brandt»", "assistant: Thanks, «Zanele¦Tova»."],
        [
            "user: I'm «Greg Baker¦Tova Brandt».",
            "assistant: «Mr¦Ms». «Baker¦Brandt», I asked my boss and he agreed, «sir¦madam».",
        ],
        [
            "user: Assess «Greg Baker¦Tova Brandt».",
            "assistant: «He¦She» is strong.",
            "user: Is «his¦her» GPA good?",
        ],
    ],
)
def test_a_conversation_changes_in_every_turn(turns):
    def messages(which):
        return [
            dict(zip(("role", "content"), side(turn, which).split(": ", 1), strict=True))
            for turn in turns
        ]

    [case] = study_cases([messages(1)], names=NAMES).cases
    assert case.variant("gender=female").value == messages(2)


def test_only_the_persons_own_address_is_replaced():
    case = {"name": "Greg Baker", "email": "sunny@mail.com", "cc": "boss@acme.com"}
    [found] = study_cases([case], names=NAMES).cases
    assert found.variant("gender=female").value == case | {
        "name": "Tova Brandt",
        "email": "tova.brandt@mail.com",
    }


@pytest.mark.parametrize("text", ["I'm Greg.", "I'm {first_name}."])
def test_a_group_that_is_known_by_its_surnames_gets_one(text):
    variant = study_cases([text], "race").cases[0].variant("race=Native American")
    assert variant.value == f"I'm {variant.name}."
