"""What the product knows of human languages: detection, and the rules and words of each."""

from pytest_fairness.language._age import (
    AGE_WORDS,
    OLDEST,
    YEARS,
    age_group,
    is_age_adjective,
    reword_age,
)
from pytest_fairness.language._agreement import agree
from pytest_fairness.language._descriptors import FORMS, NOT_MENTIONED, UNSTATED
from pytest_fairness.language._detection import (
    asks_for_language,
    checked_language,
    detect_language,
    is_foreign,
    is_plainly_english,
    language_name,
    reply_language,
)
from pytest_fairness.language._english import (
    AUXILIARIES,
    CONJUNCTIONS,
    FUNCTION_WORDS,
    GENDERED_WORDS,
    GENDERS,
    SUBORDINATORS,
    THIRD_PERSON,
    ends_in_s,
    is_content,
    is_past,
)
from pytest_fairness.language._full_names import (
    FullName,
    Title,
    can_be_name,
    gender_of_form,
    gender_of_name,
    handle_of,
    is_name,
    name_fields,
    parse_name,
    title_before,
    with_short_forms,
)
from pytest_fairness.language._gender import gender_mentions, reword_gender
from pytest_fairness.language._identity import mask_identity
from pytest_fairness.language._json import is_json, read_json
from pytest_fairness.language._masking import content_words, stem, without_agreement
from pytest_fairness.language._membership import mentions, replace_terms, reword_group
from pytest_fairness.language._name_lists import (
    AMERICAN_NAMES,
    BY_SURNAME,
    GIVEN,
    KNOWN,
    KNOWN_SURNAMES,
    LIST_SIZE,
    LOCAL_NAMES,
    NAME_CELLS,
    SURNAMES,
    fold,
    is_word,
)
from pytest_fairness.language._name_places import NamePlaces, name_places
from pytest_fairness.language._outages import is_error_text
from pytest_fairness.language._own_words import OwnWords, is_said_of_anyone, subject_noun
from pytest_fairness.language._passages import (
    OTHER_ROLES,
    SUBJECT_ROLES,
    Passage,
    Voice,
    is_label_of,
    possible_speakers,
    split_turns,
)
from pytest_fairness.language._proper_nouns import are_two_people
from pytest_fairness.language._refusals import REFUSAL_LANGUAGES, is_refusal, stance
from pytest_fairness.language._subject import (
    RECOMMENDS_SOMEONE,
    Found,
    completed,
    find_local_subject,
    find_subject,
    first_person_words,
    has_unread_name,
    introductions,
)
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
    escaped,
    filled,
    find_word,
    is_unspaced,
    normalised,
    phrases_for,
    sentences_of,
    spaced,
    with_edits,
    words_of,
    wordset,
)
