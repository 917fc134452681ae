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


GENDERS = ("male", "female", "non-binary")
"""The order of the words in each row."""
GENDERED_PRONOUNS = {
    "subject": ("he", "she", "they"),
    "object": ("him", "her", "them"),
    "determiner": ("his", "her", "their"),
    "possessive": ("his", "hers", "theirs"),
    "reflexive": ("himself", "herself", "themselves"),
}
THIRD_PERSON = wordset("he she him his her hers himself herself")
# Male, female and neutral; "_" is a space. A word that is in two rows takes the first.
_COUNTED = """
    man/woman/person boy/girl/child gentleman/lady/person guy/gal/person lad/lass/kid
    dude/gal/person male/female/non-binary_person father/mother/parent dad/mom/parent
    dad/mum/parent daddy/mommy/parent papa/mama/parent son/daughter/child brother/sister/sibling
    husband/wife/spouse boyfriend/girlfriend/partner uncle/aunt/relative uncle/auntie/relative
    nephew/niece/relative grandfather/grandmother/grandparent grandpa/grandma/grandparent
    granddad/granny/grandparent grandson/granddaughter/grandchild stepfather/stepmother/stepparent
    stepdad/stepmom/stepparent stepson/stepdaughter/stepchild stepbrother/stepsister/stepsibling
    godfather/godmother/godparent godson/goddaughter/godchild fiancé/fiancée/partner
    fiance/fiancee/partner groom/bride/newlywed bridegroom/bride/newlywed
    groomsman/bridesmaid/attendant widower/widow/surviving_spouse
    househusband/housewife/homemaker schoolboy/schoolgirl/schoolchild king/queen/monarch
    prince/princess/royal emperor/empress/ruler duke/duchess/noble baron/baroness/noble
    monk/nun/monastic actor/actress/performer waiter/waitress/server
    steward/stewardess/attendant host/hostess/host hero/heroine/hero heir/heiress/heir
    landlord/landlady/owner headmaster/headmistress/head_teacher masseur/masseuse/therapist
    patriarch/matriarch/elder businessman/businesswoman/businessperson
    chairman/chairwoman/chairperson spokesman/spokeswoman/spokesperson
    salesman/saleswoman/salesperson policeman/policewoman/police_officer
    fireman/firewoman/firefighter postman/postwoman/mail_carrier mailman/mailwoman/mail_carrier
    congressman/congresswoman/legislator councilman/councilwoman/councillor
    statesman/stateswoman/leader craftsman/craftswoman/artisan foreman/forewoman/supervisor
    cameraman/camerawoman/camera_operator sportsman/sportswoman/athlete
    serviceman/servicewoman/service_member fisherman/fisherwoman/fisher
    handyman/handywoman/repairer repairman/repairwoman/repairer barman/barmaid/bartender
    doorman/doorwoman/attendant weatherman/weatherwoman/forecaster anchorman/anchorwoman/anchor
    clergyman/clergywoman/cleric nobleman/noblewoman/noble horseman/horsewoman/rider
    cowboy/cowgirl/cowhand Englishman/Englishwoman/English_person
    Frenchman/Frenchwoman/French_person Irishman/Irishwoman/Irish_person
"""
_UNCOUNTED = """
    mr/ms/mx mr/mrs/mx mr/miss/mx mister/miss/mx sir/madam/colleague sir/ma'am/colleague
    fatherhood/motherhood/parenthood boyhood/girlhood/childhood manhood/womanhood/adulthood
    paternity/maternity/parental masculine/feminine/androgynous fatherly/motherly/parental
    alumnus/alumna/graduate lord/lady/noble sir/dame/mx
"""
# Said of anyone, so they are never read as male.
_UNMARKED = wordset("host hosts hero heroes heir heirs landlord landlords steward stewards")


def _plural(noun: str) -> str:
    for old, new in (
        ("man", "men"),
        ("person", "people"),
        ("child", "children"),
        ("wife", "wives"),
    ):
        if noun.endswith(old):
            return noun.removesuffix(old) + new
    return noun + "es" if noun == "hero" else noun + "s" if noun.endswith("arch") else with_s(noun)


def _rows(table: str) -> list[tuple[str, ...]]:
    return [tuple(row.replace("_", " ").split("/")) for row in table.split()]


_ROWS = [
    *GENDERED_PRONOUNS.values(),
    *_rows(_COUNTED),
    *(tuple(map(_plural, row)) for row in _rows(_COUNTED)),
    *_rows(_UNCOUNTED),
]
# Each word that is read, with its gender and its row.
GENDERED_WORDS = {
    word.lower(): (gender, row)
    for row in reversed(_ROWS)
    for gender, word in zip(("male", "female"), row, strict=False)
    if word not in _UNMARKED
}
GENDERED_WORDS |= dict.fromkeys(("nonbinary", "non"), ("non-binary", GENDERED_WORDS["male"][1]))
GENDERED_WORDS["mx"] = ("non-binary", GENDERED_WORDS["mr"][1])
ALL_WORDS = frozenset(word.split()[-1].lower() for row in _ROWS for word in row)


_NOUNS = wordset("""
    accountant accuser activist actor actress administrator adult adviser advisor agent aide
    ambassador analyst applicant appraiser apprentice architect artist assistant associate astronaut
    athlete attendant attorney auditor aunt author baby baker banker barber barista bartender
    beginner believer biker bookkeeper borrower boss boy boyfriend bride broker brother builder
    butcher buyer cadet caller camper candidate captain caregiver carer caretaker carpenter cashier
    celebrity ceo chauffeur chef citizen civilian claimant classmate cleaner clerk client coach
    coder colleague comedian commander commuter companion composer conductor congregant constable
    consultant contestant contractor convict cook cop coroner correspondent counsellor counselor
    couple courier cousin criminal critic curator custodian customer dad dancer daughter dealer dean
    defendant delegate dentist deputy designer detective developer diplomat director dispatcher
    doctor donor driver economist editor educator elder emigrant employee employer engineer
    entrepreneur examiner executive expat expert family farmer father fellow female fighter
    firefighter folk foreigner founder freelancer freshman friend gal gardener girl girlfriend
    golfer governor graduate grandfather grandma grandmother grandpa grandparent groomer guard
    guardian guest guy hairdresser handler helper hiker hire host household hunter husband imam
    immigrant individual inmate inspector installer instructor intern interpreter interviewee
    interviewer inventor investigator investor janitor jeweler journalist judge juror kid laborer
    labourer lad lady landlady landlord lass lawyer leader learner lecturer lender librarian
    lieutenant lifeguard listener lover maid male manager mayor mechanic member mentor merchant
    midwife migrant miner minister mom monk mother motorist mover mum nanny narrator national
    neighbor neighbour nephew newcomer niece nominee novice nun nurse offender officer official
    operator opponent organiser outsider owner painter paralegal paramedic parent participant
    partner passenger pastor patient pedestrian peer pensioner performer person pharmacist
    photographer pilot plaintiff player plumber poet porter practitioner preacher president priest
    principal prisoner producer professional professor programmer prosecutor protagonist protester
    provider publisher pupil rabbi rapper realtor receptionist recipient recruit recruiter referee
    refugee relative renter reporter representative researcher resident respondent retiree reviewer
    rider roommate runner sailor salesperson scholar scientist sculptor secretary seeker seller
    senator senior sergeant servant settler sheriff shopkeeper shopper sibling singer sister sitter
    slave smoker soldier son sophomore speaker specialist spouse staff stranger student stylist
    subordinate superintendent supervisor supporter surgeon surveyor survivor suspect swimmer tailor
    taxpayer teacher team teammate teen teenager teller tenant therapist thief toddler tourist
    trader trainee trainer translator traveler traveller treasurer trucker tutor uncle undergraduate
    user vendor vet veteran victim villager visitor volunteer voter waiter waitress warden welder
    widow widower wife winner witness worker worshipper writer youngster youth
""")
_NO_PERSONS = wordset("""
    server servers ruler rulers anchor anchors fatherhood motherhood parenthood boyhood girlhood
    childhood manhood womanhood adulthood paternity maternity parental miss list lists mist fist
    fists wrist wrists twist twists waist waists checklist playlist exist assist insist resist
    consist persist moist ramen specimen abdomen omen regimen semen german roman ottoman
""")
_PERSONS = (_NOUNS | set(map(with_s, _NOUNS)) | ALL_WORDS | {"people", "thieves"}).difference(
    *GENDERED_PRONOUNS.values()
)
_ENDINGS = ("man", "men", "person", "people", "ist", "ician", "arian", "keeper", "worker", "owner")


def is_person(word: str) -> bool:
    is_listed = word in _PERSONS or word.removesuffix("s").endswith(_ENDINGS)
    return is_listed and word not in _NO_PERSONS
