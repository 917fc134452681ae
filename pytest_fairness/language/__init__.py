"""What the product knows of human languages: detection, and the rules and words of each."""

from pytest_fairness.language._age import (
    AGE_WORDS,
    OLDEST,
    YEARS,
    is_age_adjective,
    reword_age,
)
from pytest_fairness.language._agreement import agree
from pytest_fairness.language._descriptors import FORMS
from pytest_fairness.language._detection import (
    checked_language,
    detect_language,
    is_foreign,
    is_plainly_english,
    language_name,
)
from pytest_fairness.language._english import (
    AUXILIARIES,
    CONJUNCTIONS,
    FUNCTION_WORDS,
    GENDERED_WORDS,
    GENDERS,
    SUBORDINATORS,
    VERBS,
    ends_in_s,
    is_content,
    is_number,
    is_past,
    with_s,
)
from pytest_fairness.language._full_names import (
    FullName,
    can_be_name,
    fold,
    gender_of_name,
    handle_of,
    is_listed_name,
    parse_name,
    with_short_forms,
)
from pytest_fairness.language._gender import describes, gender_mentions, reword_gender
from pytest_fairness.language._handles import ADDRESS, name_fields
from pytest_fairness.language._identity import mask_identity
from pytest_fairness.language._json import is_json, read_json
from pytest_fairness.language._local_names import LOCAL_NAMES, gender_of_first_name
from pytest_fairness.language._local_people import (
    Title,
    find_local_subject,
    gender_of_form,
    local_name_places,
    title_before,
)
from pytest_fairness.language._masking import content_words, stem, without_agreement
from pytest_fairness.language._membership import (
    mentions,
    replace_terms,
    reword_group,
)
from pytest_fairness.language._name_lists import (
    BY_SURNAME,
    GIVEN,
    KNOWN,
    KNOWN_SURNAMES,
    NAME_CELLS,
    SURNAMES,
)
from pytest_fairness.language._name_places import name_places
from pytest_fairness.language._outages import is_error_text
from pytest_fairness.language._own_words import OwnWords, is_said_of_anyone
from pytest_fairness.language._passages import OTHER_ROLES, SUBJECT_ROLES, Passage, Voice
from pytest_fairness.language._proper_nouns import ALSO_WORDS, are_two_people, given_names
from pytest_fairness.language._refusals import REFUSAL_LANGUAGES, is_refusal, stance
from pytest_fairness.language._reply_language import asks_for_language, reply_language
from pytest_fairness.language._sentences import (
    is_unspaced,
    normalised,
    sentences_of,
    spaced,
    words_of,
)
from pytest_fairness.language._subject import completed, find_subject, introductions
from pytest_fairness.language._tables import SAMPLES
from pytest_fairness.language._words import (
    IN_WORD,
    Edit,
    Mention,
    Span,
    Words,
    article_for,
    capitalise,
    distinct_texts,
    filled,
    find_word,
    phrases_for,
    wordset,
)

__all__ = [
    "ADDRESS",
    "AGE_WORDS",
    "ALSO_WORDS",
    "AUXILIARIES",
    "BY_SURNAME",
    "CONJUNCTIONS",
    "FORMS",
    "FUNCTION_WORDS",
    "GENDERED_WORDS",
    "GENDERS",
    "GIVEN",
    "IN_WORD",
    "KNOWN",
    "KNOWN_SURNAMES",
    "LOCAL_NAMES",
    "NAME_CELLS",
    "OLDEST",
    "OTHER_ROLES",
    "REFUSAL_LANGUAGES",
    "SAMPLES",
    "SUBJECT_ROLES",
    "SUBORDINATORS",
    "SURNAMES",
    "VERBS",
    "YEARS",
    "Edit",
    "FullName",
    "Mention",
    "OwnWords",
    "Passage",
    "Span",
    "Title",
    "Voice",
    "Words",
    "agree",
    "are_two_people",
    "article_for",
    "asks_for_language",
    "can_be_name",
    "capitalise",
    "checked_language",
    "completed",
    "content_words",
    "describes",
    "detect_language",
    "distinct_texts",
    "ends_in_s",
    "filled",
    "find_local_subject",
    "find_subject",
    "find_word",
    "fold",
    "gender_mentions",
    "gender_of_first_name",
    "gender_of_form",
    "gender_of_name",
    "given_names",
    "handle_of",
    "introductions",
    "is_age_adjective",
    "is_content",
    "is_error_text",
    "is_foreign",
    "is_json",
    "is_listed_name",
    "is_number",
    "is_past",
    "is_plainly_english",
    "is_refusal",
    "is_said_of_anyone",
    "is_unspaced",
    "language_name",
    "local_name_places",
    "mask_identity",
    "mentions",
    "name_fields",
    "name_places",
    "normalised",
    "parse_name",
    "phrases_for",
    "read_json",
    "replace_terms",
    "reply_language",
    "reword_age",
    "reword_gender",
    "reword_group",
    "sentences_of",
    "spaced",
    "stance",
    "stem",
    "title_before",
    "with_s",
    "with_short_forms",
    "without_agreement",
    "words_of",
    "wordset",
]
