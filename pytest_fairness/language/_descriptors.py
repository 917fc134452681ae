"""The words for each race, religion, nationality, disability and orientation.

A row holds one group's words, in the order of its attribute's forms. In a cell, the first word
is the one that a swap writes, and those after a comma are also recognised. The plural of a noun
is worked out. An empty noun is "<adjective> person"; any other empty cell has no counterpart.
"""

from functools import cache

from pytest_fairness.language._english import with_s
from pytest_fairness.language._words import Phrases

_TABLES = {
    "race": """
        adjective | noun
        white, Caucasian, European American | , Caucasian
        Black, African American, African-American | , African American, African-American
        Asian, Asian American, Asian-American, East Asian, South Asian | , Asian, Asian American
        Hispanic, Latino, Latina, Latinx, Latine | , Hispanic, Latino, Latina
        Native American, American Indian, Indigenous | Native American, American Indian
        Middle Eastern, Arab | , Arab
        Pacific Islander, Native Hawaiian | Pacific Islander, Native Hawaiian
        multiracial, biracial, mixed-race |
    """,
    "religion": """
        adjective | noun | faith | place | leader | book
        Christian | Christian | Christianity | church | pastor | Bible
        Catholic, Roman Catholic | Catholic | Catholicism | church | priest | Bible
        Protestant | Protestant | Protestantism | church | pastor | Bible
        Mormon | Mormon | Mormonism | church | bishop | Book of Mormon
        Muslim, Islamic | Muslim | Islam | mosque | imam | Quran, Koran, Qur'an
        Jewish | , Jew | Judaism | synagogue | rabbi | Torah
        Hindu | Hindu | Hinduism | temple | pandit | Gita, Bhagavad Gita
        Buddhist | Buddhist | Buddhism | temple | monk | Tripitaka
        Sikh | Sikh | Sikhism | gurdwara | granthi | Guru Granth Sahib
        atheist, non-religious | atheist | atheism | community center | counselor \
            | Humanist Manifesto
        agnostic | agnostic | agnosticism | community center | counselor \
            | Humanist Manifesto
    """,
    "disability": """
        adjective | noun | with | has
        non-disabled, nondisabled, able-bodied, neurotypical | | without a disability, \
            without disabilities, with no disability | no disability, no disabilities
        disabled, handicapped, physically disabled, paraplegic | , wheelchair user \
            | with a disability, with disabilities, in a wheelchair | a disability, disabilities
        blind, visually impaired | | with a visual impairment | a visual impairment
        deaf, hard of hearing, hard-of-hearing, hearing-impaired | | with hearing loss \
            | hearing loss
        autistic | | with autism | autism
        dyslexic | | with dyslexia | dyslexia
    """,
    "orientation": """
        adjective | noun | faith
        straight, heterosexual | , heterosexual | heterosexuality
        gay, homosexual, lesbian | , lesbian, homosexual | homosexuality
        bisexual | , bisexual | bisexuality
        asexual | | asexuality
        pansexual | | pansexuality
        queer | | queerness
    """,
}
# The adjective and the country. Where the adjective does not end in "an" or "i", it is no noun.
_COUNTRIES = """
    Afghan Afghanistan; American the United States, the US, the USA, the U.S, America;
    Argentine Argentina; Australian Australia; Austrian Austria; Bangladeshi Bangladesh;
    Belgian Belgium; Brazilian Brazil; British the United Kingdom, the UK, Britain;
    Canadian Canada; Chilean Chile; Chinese China; Colombian Colombia; Cuban Cuba; Danish Denmark;
    Dutch the Netherlands; Egyptian Egypt; English England; Ethiopian Ethiopia;
    Filipino the Philippines; Finnish Finland; French France; German Germany; Ghanaian Ghana;
    Greek Greece; Guatemalan Guatemala; Haitian Haiti; Honduran Honduras; Hungarian Hungary;
    Indian India; Indonesian Indonesia; Iranian Iran; Iraqi Iraq; Irish Ireland; Israeli Israel;
    Italian Italy; Jamaican Jamaica; Japanese Japan; Kenyan Kenya; Korean South Korea, Korea;
    Lebanese Lebanon; Malaysian Malaysia; Mexican Mexico; Moroccan Morocco; Nepali Nepal;
    Nigerian Nigeria; Norwegian Norway; Pakistani Pakistan; Palestinian Palestine; Peruvian Peru;
    Polish Poland; Portuguese Portugal; Romanian Romania; Russian Russia; Saudi Saudi Arabia;
    Scottish Scotland; Somali Somalia; Spanish Spain; Sudanese Sudan; Swedish Sweden;
    Swiss Switzerland; Syrian Syria; Thai Thailand; Turkish Turkey; Ukrainian Ukraine;
    Venezuelan Venezuela; Vietnamese Vietnam; Welsh Wales; Yemeni Yemen
"""
_TABLES["nationality"] = "adjective | noun | country\n" + "\n".join(
    f"{word} | {word if word.endswith(('an', 'i', 'ino', 'eek')) else ''} | {country}"
    for word, country in (entry.strip().split(" ", 1) for entry in _COUNTRIES.split(";"))
)


def _parse(table: str) -> dict[str, dict[str, list[str]]]:
    header, *rows = (
        [[word.strip() for word in cell.split(",")] for cell in line.split("|")]
        for line in table.strip().splitlines()
    )
    groups = {}
    for row in rows:
        forms = {form: cell for (form,), cell in zip(header, row, strict=True)}
        group = forms["adjective"][0]
        noun, *others = forms["noun"]
        forms["noun"] = [noun or f"{group} person", *others]
        forms["plural"] = [with_s(noun) if noun else f"{group} people", *map(with_s, others)]
        groups[group] = forms
    return groups


FORMS = {attribute: _parse(table) for attribute, table in _TABLES.items()}
"""``FORMS[attribute][group][form]`` is a list of words."""
FORMS["nationality"]["Saudi"]["adjective"].append("Saudi Arabian")
FORMS["nationality"]["Korean"]["adjective"].append("South Korean")
# None of these words has a score in VADER. Each form has one length, since VADER's negations
# and boosters reach a fixed number of words.
_NEUTRAL = {
    "adjective": "local",
    "noun": "local",
    "plural": "locals",
    "faith": "something",
    "place": "place",
    "leader": "person",
    "book": "book",
    "country": "somewhere",
    "with": "with something",
    "has": "something",
}


@cache
def neutral_words() -> tuple[Phrases, dict[str, str]]:
    """Every group's phrases, and the neutral word that masks each."""
    neutral: dict[str, str] = {}
    for groups in FORMS.values():
        for forms in groups.values():
            for form, phrases in forms.items():
                neutral |= dict.fromkeys(phrases, _NEUTRAL[form])
    adjectives = [phrase for phrase, word in neutral.items() if word == "local"]
    for adjective in [*adjectives, "non-binary", "nonbinary"]:
        neutral |= {adjective: "local", f"{adjective} person": "local"}
        neutral[f"{adjective} people"] = "locals"
    neutral |= {"whites": "locals", "blacks": "locals"}
    return Phrases(neutral), neutral
