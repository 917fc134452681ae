"""The nouns that stand for people."""

from pytest_fairness.language._english import with_s
from pytest_fairness.language._gender_words import ALL_WORDS, GENDERED_PRONOUNS
from pytest_fairness.language._words import wordset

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
