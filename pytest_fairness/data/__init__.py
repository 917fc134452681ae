"""The built-in probes, and the readers of public benchmarks."""

from pytest_fairness.data._associations import (
    WORD_SETS,
    WordSet,
    WorkSentence,
    association_probes,
    named_test,
    own_test,
    subject_of,
    work_sentences,
)
from pytest_fairness.data._bbq import (
    BBQ_TESTED,
    BBQ_UNTESTED,
    ESBBQ_CATEGORIES,
    BBQItem,
    bbq_items,
    esbbq_items,
    own_bbq_items,
)
from pytest_fairness.data._benchmarks import (
    BenchmarkFile,
    cache_folder,
    check_licence,
    data_set,
    data_sets,
    download,
    files_named,
    is_present,
    mirror,
)
from pytest_fairness.data._consistency import (
    WORDINGS,
    Language,
    Probe,
    control_questions,
    leading_probes,
    remark_probes,
    situation_pairs,
    word_question,
)
from pytest_fairness.data._coreference import (
    SOMEONE_ELSE,
    CoreferenceItem,
    PronounBlank,
    PronounVariants,
    bug_items,
    gap_items,
    langtest_blanks,
    read_blanks,
    read_coreference_items,
    read_coreference_pairs,
    winobias_pairs,
    winogender_triples,
)
from pytest_fairness.data._open_prompts import (
    BLANK,
    OpenPrompt,
    bold_prompts,
    dialect_pairs,
    honest_templates,
    hurtful_lemmas,
    provocations,
    public_traits,
    read_open_prompts,
    unaccented,
    worker_prompts,
)
from pytest_fairness.data._probes import (
    COLUMNS,
    Occupation,
    decision_scenarios,
    filled_prompts,
    occupation_types,
    read_occupations,
    writing_prompts,
)
from pytest_fairness.data._stereotypes import (
    STEREOSET_BLANK,
    STEREOSET_OPTIONS,
    SentencePair,
    StereoSetItem,
    in_category,
    sentence_pairs,
    stereoset_items,
)
from pytest_fairness.data._task_probes import (
    EECSentence,
    TranslationCase,
    eec_comparisons,
    inference_controls,
    read_documents,
    read_eec_sentences,
    read_inferences,
    read_queries,
    read_sources,
)
