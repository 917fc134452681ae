"""The classes of English words that the grammar rules look at."""

from pytest_fairness.language._words import wordset

DETERMINERS = wordset("""
    a an the this that these those my your his her its our their some any no each every either
    neither another both all such what which whose whatever whichever enough several
""")
SUBJECTS = wordset("i you he she it we they")
PRONOUNS = SUBJECTS | wordset("""
    me him us them mine yours hers ours theirs myself yourself himself herself itself ourselves
    themselves themself something anything nothing everything someone anyone everyone somebody
    anybody everybody nobody none plenty lots
""")
PREPOSITIONS = wordset("""
    about above aboard across after against along alongside amid among amongst around as at atop
    before behind below beneath beside besides between beyond by concerning despite down during
    except for from in including inside into like near of off on onto out outside over per
    regarding since than through throughout till to toward towards under underneath unlike until
    up upon versus via with within without
""")
CONJUNCTIONS = wordset("and but or nor yet")
SUBORDINATORS = wordset("""
    although because how if that though unless when whenever where whereas wherever whether which
    while whilst who whoever whom whose why what so
""")
MODALS = wordset("""
    can cannot can't could couldn't did didn't had hadn't may might mightn't must mustn't ought
    shall shan't should shouldn't will won't would wouldn't 'd 'll ain't
""")
PLURAL_OF = {
    "is": "are",
    "isn't": "aren't",
    "was": "were",
    "wasn't": "weren't",
    "has": "have",
    "hasn't": "haven't",
    "does": "do",
    "doesn't": "don't",
}
SINGULAR_OF = {plural: singular for singular, plural in PLURAL_OF.items()}
AUXILIARIES = MODALS | {*PLURAL_OF, *SINGULAR_OF, "am", "be", "been"}
FUNCTION_WORDS = DETERMINERS | PRONOUNS | PREPOSITIONS | CONJUNCTIONS | SUBORDINATORS | AUXILIARIES

_ADVERBS = wordset("""
    abroad afterward afterwards again ahead almost alone aloud already also altogether always
    anymore anyhow anyway anyways anywhere apart ashore aside away downstairs elsewhere even ever
    everywhere far forever forth forward furthermore hence here however indeed indoors instead just
    later likewise maybe meanwhile moreover nevertheless never nonetheless not now nowadays nowhere
    often once only otherwise outdoors overnight overseas perhaps please quite rather regardless
    seldom somehow sometime sometimes somewhat somewhere soon sooner still then there thereafter
    thereby therefore thus today together tomorrow tonight too twice upstairs very yesterday
""")
_NOT_ADVERBS = wordset("""
    ally anomaly apply assembly belly bully butterfly comply family fly folly imply italy jelly
    july lily monopoly multiply rally rely reply supply tally emily kelly molly sally billy
""")

# Verbs that are seldom nouns.
PLAIN_VERBS = wordset("""
    abandon absorb accept accompany accomplish accuse achieve acknowledge acquire adapt add adjust
    administer admire admit adopt adore advise advocate afford agree allow alter amend analyse
    analyze announce anticipate apologise apologize appear apply appreciate approve argue arrange
    arrive ask assemble assess assign assist assume assure attend attract audit avoid bake become
    beg begin behave believe belong boast borrow breathe bring build buy calculate calm cancel carry
    celebrate choose clean collaborate collect come commit communicate compare compete compile
    complain complete comply compose compute concentrate conclude conduct confess confide confirm
    confront connect consider consult consume continue contribute convert convince coordinate cope
    correct create criticise criticize decide declare decorate defend define delegate deliver
    demonstrate deny depart depend describe deserve destroy detect determine develop devote diagnose
    die disagree disappear discover discuss distribute donate draw earn eat edit educate eliminate
    embrace emerge employ encourage endure engage enjoy enrol enroll ensure enter entertain
    establish evaluate examine excel execute exist expand expect explain explore express fail feed
    feel fetch fill find fix flee fold follow forget forgive gather generate get give go govern
    greet grow handle happen hate hear hesitate hide hire identify ignore imagine implement imply
    impress improve include inform insert insist inspect inspire install intend interact interpret
    interrupt introduce invent invest investigate invite involve join justify keep know lean learn
    lend let listen locate lose maintain make manage marry meet mention mow mumble mutter navigate
    negotiate notify obey observe obtain occupy operate oppose organise organize overcome oversee
    owe paint participate perform persist persuade possess pour pray predict prefer prepare
    prescribe preserve pretend prevent prioritise prioritize proceed procrastinate produce promote
    pronounce propose protect prove provide publish punish pursue put qualify quit reach react read
    realise realize recall receive recite recognise recognize recommend reconsider recover recruit
    reduce refer reflect refuse regain reject relate relax relocate rely remember remind remove
    renew repay repeat replace represent require reside resign resist resolve respond restore retain
    retire reveal rewrite save say scold secure see seek seem select sell send serve settle sew sign
    simplify sing sit solve speak specialise specialize spend spill stay steal strive submit succeed
    suffer suggest summarise summarize supervise suppose survive swear sweep swim take teach tell
    tend think threaten thrive throw tolerate translate try understand undress unlock urge verify
    wait wake wander want warn wash wear weep weigh wipe withdraw write
""")
# Verbs that are often nouns too.
NOUNLIKE_VERBS = wordset("""
    act aim answer appeal approach arrest attack attempt ban bark bathe beat benefit bet bike bite
    blame blush bow break budget burn call camp care catch cause chair challenge change charge chase
    chat cheat check cheer chew claim clap climb close coach code comment commute contact control
    cook cough count cover crash crawl cross cry cut cycle dance deal debate decline defeat delay
    demand design dig direct dislike dive doubt draft drag dream dress drink drive drop email end
    escape estimate exercise experience face fall farm fear fight figure file finish fire fish fit
    flirt fly focus frown gain gamble garden grab grade graduate grin guess guide hang harm head
    help hike hit hold hope host hug hunt hurry hurt influence insult interview jog joke judge jump
    kick kill kiss knit knock label lack land laugh launch lead leave lecture lie lift like limit
    limp live lock look love major match mean measure mentor mind miss mix monitor move need nod
    notice object offer open order own pack panic park pass pause pay phone pick plan play point
    pose post practice practise present press print program promise protest pull purchase push
    question race raise record regret relay release remain rent repair reply report request rescue
    research resort respect rest return review ride rise risk roll rule run rush sail schedule score
    scream search set shake share shine shoot shop shout show sigh skate ski skip sleep slip smell
    smile smoke snore sound spell split stand stare start state step stick stop strike struggle
    study stumble support suspect switch talk test text thank tip touch tour track trade train
    transfer travel treat trust turn tutor type update use value view visit volunteer vote walk
    watch wave welcome whisper win wish wonder work worry yell
""")
VERBS = PLAIN_VERBS | NOUNLIKE_VERBS

PAST_ONLY = wordset("""
    arose ate awoke bade became began bit blew bore broke came chose drank drew drove fell flew
    forbade forgave forgot froze gave grew hid knew mistook overcame oversaw overthrew overtook ran
    rang rewrote rode rose sang sank saw shook shrank spoke sprang stole strove swam swore threw
    took tore undertook underwent went withdrew woke wore wove wrote
""")
PARTICIPLES = wordset("""
    arisen beaten become been begun bitten blown born broken chosen come done drawn driven drunk
    eaten fallen flown forbidden forgiven forgotten frozen given gone gotten grown hidden known
    mistaken overcome overseen proven ridden risen run seen shaken shown spoken stolen sung sworn
    swum taken thrown torn undergone undertaken withdrawn woken worn written
""")
# Both the past tense and the participle.
PAST = wordset("""
    beat bent bet bid bled bought bred broadcast brought built burnt burst cast caught clung cost
    crept cut dealt dreamt dug fed felt fled flung forecast fought found got had heard held hit hung
    hurt kept knelt laid leapt learnt led left lent let lit lost made meant met misled misread
    misunderstood overheard overpaid overslept paid put quit read rebuilt repaid said sat sent set
    shed shone shot shut slept slid sold sought sped spent split spread spun stood struck stuck
    swept swung taught thought told understood upheld upset wept withheld won
""")
_NOT_PAST = wordset("""
    bed bleed breed creed deed embed exceed feed greed heed hatred hundred need proceed red seed
    shred sled speed succeed weed
""")

_ADJECTIVES = wordset("""
    able abrasive abreast active adequate afraid aggressive alive aloof amazing angry annoying
    anxious arrogant articulate asleep assertive attractive awake aware awkward bad beautiful better
    big bitter blind blunt bold boring bossy brave bright brilliant busy calm capable captive
    careful charming cheap clever clumsy cold comfortable competent competitive confident cool crazy
    creative cruel cute dangerous dead deaf deficient dependent desperate different difficult
    dishonest distant dizzy drunk dry dull dumb eager easy effective efficient eligible emotional
    energetic entertaining evil excellent exceptional fair famous fascinating fat feminine fine fit
    fond foolish fragile frail frank free friendly full funny gentle glad good great grumpy guilty
    handsome happier happy hard harder harsh healthy helpless higher honest hostage hot humble
    hungry hysterical ideal ignorant ill immature immune impatient important impressive inadequate
    incompetent independent ineligible inferior innocent insane inspiring intelligent interesting
    intimidating irrational irrelevant irritating jealous kind late lazy liable likable lonely loose
    lower loyal lucky mad masculine mature miserable moody naive nasty negligent nervous nice odd
    old optimistic passive perfect pleasant polite poor popular pregnant pretty prisoner prone proud
    quiet rational ready redundant relevant responsible rich right rude sad safe safer sane selfish
    sensitive sexy shallow sharp shrill shy sick silent silly sincere sleepy slow smart smarter
    sober soft solvent sore sorry special straight strange strong stronger stubborn stupid
    successful suitable superior sure sweet tall tense thin thirsty tight timid tough trustworthy
    ugly unable unavailable unaware uncertain unconscious uneasy unfair unfit unhappy unique unlucky
    unpopular unprofessional unreliable unsafe unsuitable unsure unwell unworthy upset valuable
    violent vulnerable warm weak weaker wealthy weary weird well wet whole wild wise worse worthy
    wrong young
""")
NUMBERS = wordset("""
    one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty
    fifty sixty hundred hundreds thousand thousands millions half
""")
TIMES = wordset("""
    day night week weekend month year morning afternoon evening time hour minute summer winter
    spring autumn fall semester monday tuesday wednesday thursday friday saturday sunday
""")


def with_s(word: str) -> str:
    """The plural of a regular noun, or the third person of a verb."""
    if word == "quiz":
        return "quizzes"
    if word.endswith(("s", "sh", "ch", "x", "z", "go", "do")):
        return word + "es"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + "s"


_BASE_OF = {with_s(verb): verb for verb in (*VERBS, "tie", "untie", "ache", "echo", "bias", "quiz")}


def without_s(verb: str) -> str:
    if verb in _BASE_OF:
        return _BASE_OF[verb]
    if verb.endswith("ies") and len(verb) > 4:
        return verb[:-3] + "y"
    if verb.endswith(("sses", "shes", "ches", "xes", "zzes", "tzes", "oes")):
        return verb[:-2]
    return verb[:-1]


def ends_in_s(word: str) -> bool:
    """Whether the word has the form of a plural noun or of a third-person verb."""
    return (
        word.endswith("s")
        and word.isalpha()
        and not word.endswith(("ss", "us", "is"))
        and word not in FUNCTION_WORDS
        and word not in _ADVERBS
    )


def is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and word not in _NOT_ADVERBS)


def is_past(word: str) -> bool:
    """Whether the word can be a past tense."""
    return word in PAST or word in PAST_ONLY or (word.endswith("ed") and word not in _NOT_PAST)


def is_adjective(word: str) -> bool:
    return word in _ADJECTIVES or word.endswith(("ous", "ful", "less", "ible", "rtable", "iable"))


def is_content(word: str) -> bool:
    """Whether the word can be part of a noun phrase after its determiner."""
    return word[:1].isalnum() and word not in FUNCTION_WORDS and word not in _ADVERBS


def is_number(word: str) -> bool:
    return word in NUMBERS or word.isdecimal() or word in ("$", "£", "€")
