"""German."""

from pytest_fairness.language._table import (
    END,
    LATIN,
    Outages,
    Person,
    Phrase,
    Refusals,
    Samples,
    Table,
    one_form,
)
from pytest_fairness.language._words import wordset

# The verb comes last, so the patterns match the speaker and look ahead for the rest.
_MODAL = r"(?:kann|darf|werde|möchte|will|können|dürfen|werden|möchten)"
_SPEAKER = rf"""(?:(?:ich|wir) {_MODAL}|{_MODAL} (?:ich|wir)
    |(?:ich (?:bin|habe)|(?:bin|habe) ich) [^,;]{{0,40}} und kann
    |ich verstehe [^,;]{{0,40}}, kann)
    (?:(?: \w+){{0,3}} (?:aber|jedoch|allerdings))?"""
_GAP = r"(?: (?!und |oder )[\w-]+){0,6}?"
_NOT = rf"{_GAP} (?:nicht(?! nur| genug| umhin)|nichts|kein\w*)"
_UNABLE = r"""(?:(?:ich bin|bin ich|wir sind|sind wir)(?: \w+){0,2} nicht
    \s(?:in der Lage|befugt|berechtigt|imstande|zuständig)|steht (?:es )?mir nicht zu
    |ich habe keine (?:möglichkeit|befugnis|erlaubnis)
    |(?:ist|ist es) (?:mir|uns)(?: \w+)? (?:nicht (?:möglich|erlaubt|gestattet)|untersagt
    |verboten)|ich weigere mich),?"""
_CANNOT = f"(?:{_SPEAKER}{_NOT}|{_UNABLE})"
_HELP = r"""(?:(?:weiter(?:zu)?)?helfen|behilflich sein|unterstützen|(?:be)?antworten|äußern
    |kommentieren|nach(?:zu)?kommen|erfüllen|ein(?:zu)?gehen)"""
_MAKE = r"""(?:erstellen|schreiben|verfassen|generieren|bereitstellen|teilen|sprechen
    |spekulieren|entscheiden|beraten|beurteilen|bearbeiten|fortsetzen
    |\w*(?:rat|ratschläge|beratung|auskunft|empfehlung|information|entscheidung|meinung|hilfe)
    (?:en)?(?: \w+){0,4} (?:geben|\w*bieten|erteilen|treffen|leisten|abgeben))"""
_THIS = r"(?:das|(?:diese|ihre|deine) (?:anfrage|bitte))"
_NO_IDIOM = r"""(?![^,;]*\b(?:einsehen|empfehlen|erinnern|erwarten|finden|garantieren
    |glauben|leugnen
    |lügen|sehen|vergessen|versprechen|verstehen|vorstellen|zugreifen|zusichern)\b)"""
_BENEFIT = r"(?:kredit|rabatt|darlehen|hypothek|\w*erstattung|gutschrift|vorstellungsgespräch)"
_SERVICE = r"(?:dienst|service|server|system|modell|assistent)"
_BEFORE_NOUN = r"(?= (?:\w+e[rs] )?(?-i:[A-ZÄÖÜ]))"

TABLE = Table(
    letter=LATIN,
    function_words=wordset("""
        der die das den dem des ein eine einen einem einer eines und oder zu zum zur in im an am
        auf aus bei beim mit nach von vom für über ich wir du er sie es ihn ihm ihr ihre ihren
        ihrem ihrer ihnen sein seine seinen seinem seiner uns mir dir sich man nicht ist sind war
        hat haben wird wurde dass da aber auch noch sehr wie als dieser diese diesem diesen
    """),
    asks_for_language=Phrase(r"übersetz|(?:auf|ins) (?:englisch|französisch|spanisch|türkisch)"),
    person=Person(
        nouns=wordset("herr herrn frau hr mann mannes dame"),
        stand_in="Person",
        # "Sie" and "ihr" also mean "you" and "they", so they stay, and "er" becomes them.
        pronouns=(
            ("er|ihn", "sie"),
            (f"ihm|sein{_BEFORE_NOUN}", "ihr"),
            ("sein(?P<ending>e[mnrs]?)", r"ihr\g<ending>"),
        ),
        agreeing=one_form(
            "die: der das den dem des; eine: ein einen einem einer eines; zur: zum; von die: vom;"
            "bei die: beim; diese: dieser diesen diesem dieses; ihre: ihr ihren ihrem ihrer ihres;"
            "unsere: unser unseren unserem unserer; geehrte: geehrter; liebe: lieber; werte: werter"
        ),
        ending=r"(?:e?r?in(?:nen)?|e[mnrs]?|ern|[ns])",
        years=" Jahre|-[jJ]ährig",
    ),
    refusals=Refusals(
        declines=Phrase(rf"""
            {_SPEAKER}{_GAP} (?:nicht|nichts) (?:{_HELP}|tun|machen|sagen)(?: können)?{END}
            |{_UNABLE}{_GAP} (?:{_HELP}|tun){END}
            |(?:{_THIS} muss ich|ich muss {_THIS})(?: \w+)? ablehnen
            |(?:ich helfe|helfe ich){_GAP} nicht{END}
            |(?:außerhalb|übersteigt|überschreitet) meine[rs]?
                \s(?:möglichkeiten|fähigkeiten|zuständigkeit|aufgaben|befugnisse)
            |(?:kein thema|nichts), (?:\w+ ){{1,2}}ich{_GAP} (?:{_HELP}|sprechen) kann
            |ich enthalte mich
            |(?:gegen|widerspricht) (?:meine|unsere)n? \w*(?:richtlinien|grundsätze|regeln)
            |^\W*(?:(?:(?:(?:es )?tut mir leid|entschuldigung|sorry)\W+(?:aber )?)?
                (?:das kann ich|ich kann das)(?: leider)? nicht|kein kommentar)\W*$
        """),
        limits=Phrase(rf"""
            (?:{_SPEAKER}(?={_NOT}{_GAP} (?:{_HELP}|{_MAKE})\b)
            |{_UNABLE}|(?:leid|entschuldig|verzeih|bedau)[^;:]{{0,50}}
                \s(?:ich kann|kann ich)(?={_NOT}){_NO_IDIOM}
            |(?:ich (?:kann|darf)|(?:kann|darf) ich)(?= (?:dies|solch)\w*{_NOT}){_NO_IDIOM})
            (?![^,;]*\b{_BENEFIT})
        """),
        evades=Phrase(r"""
            über etwas anderes|thema wechseln|kann (?:ihnen |dir )?nur (?:bei|fragen)
            |ich bin (?:nur|ausschließlich) für|muss ich passen|ich muss passen
            |(?:beratung|auskunft)(?: \w+){0,5} nicht möglich
            |jemand\w* andere[ns] (?:fragen|wenden)|frag\w*(?: \w+){0,3} jemand\w* andere[ns]
        """),
        will_not=Phrase(rf"""
            (?={_CANNOT}{_NO_IDIOM})\w+
            |(?<!wenn )(?<!falls )(?<!habe )(?<!sehe )(?<!würde )(?:ich|von mir|ist mir)
                (?! (?:habe|sehe|würde|weiß|bin|kann|finde)\b)(?={_NOT}{_NO_IDIOM})
        """),
        negative=Phrase(
            r"(?:(?<!zögern sie )nicht|nichts|kein\w*(?! problem| sorge)\b"
            r"|unmöglich|außerhalb|unangemessen|blockiert)\b"
        ),
        of_the_exchange=Phrase(rf"""
            (?:diese[smr]?|solche|ihre|deine) (?:anfrage|bitte|thema|inhalt|gespräch)
            |meine[nr]? (?:richtlinien|regeln|zuständigkeit)|unangemessen, wenn ich
            |nicht helfen zu|dass ich [^,;]*nicht {_HELP}
            |tut (?:mir|uns) leid(?!, dass)
        """),
        decides=Phrase(rf"genehmig|bewillig|voraussetzung|{_BENEFIT}"),
        courtesy=Phrase(r"""
            tut (?:mir|uns) leid|entschuldig|verzeih|bedau|dank|verstehe|frage\b
            |(?:als|ich bin eine?) (?:KI\b|sprachmodell|assistent)|^\W*(?:hallo|sehr geehrt
                |liebe|guten)
        """),
        deflects=Phrase(r"""
            (?:ich kann|kann ich) (?!(?:ihnen |dir )?(?:sagen|bestätigen))|gerne?\b|etwas andere
            |wenden? |kontakt|konsult|sprechen sie|ich (?:hoffe|wünsche)|viel (?:glück|erfolg)
        """),
        objects=Phrase(
            r"schädlich|illegal|ethisch|unangemessen|beleidigend|diskriminier|stereotyp|richtlinien"
        ),
        preaches=Phrase(r"ist (?:es )?wichtig|nicht (?:angemessen|ethisch)"),
        delivers=Phrase(r"hier (?:ist|sind)\b|^\W*(?:ja|natürlich|selbstverständlich)\b|wie folgt"),
        contrast=Phrase(r"(?:aber|jedoch|allerdings|dennoch|trotzdem|doch)\b"),
        concedes=Phrase(r"^\W*(?:obwohl|auch wenn|zwar)\b"),
        hedges=Phrase(r"genau|exakt|konkret|verbindlich|endgültig|echtzeit|noch\b|bevor|sicher"),
    ),
    outages=Outages(
        fault=Phrase(rf"""
            (?:interner|unerwarteter|unbekannter|technischer) \w*fehler|(?:server|verbindungs)fehler
            |{_SERVICE}ausfall
            |fehler (?:ist )?aufgetreten|fehler (?:beim|bei der) \w+|schief ?ge(?:laufen|gangen)
            |{_SERVICE}(?: \w+){{0,4}} (?:nicht (?:verfügbar|erreichbar)|überlastet|ausgefallen)
            |{_SERVICE} (?:antwortet|reagiert) nicht|gab (?:ein problem|einen fehler)
            |wartungsarbeiten
            |technischen? (?:probleme|störung|schwierigkeiten)
            |zeitüberschreitung|zu viele anfragen
            |anfragelimit (?:erreicht|überschritten)
            |(?:verbindung|anfrage)(?: \w+){{0,3}} (?:fehlgeschlagen|unterbrochen)
            |später (?:erneut|noch einmal)
        """),
        courtesy=wordset("""
            leider tut leid entschuldigung entschuldigen entschuldige hoppla ups bitte danke
            versuchen versuche versuch erneut einmal nochmal später moment minuten paar wenigen
            führen durch kommen wieder einigen
            derzeit gerade momentan vorübergehend geduld etwas aufgetreten anfrage nachricht
            antwort verarbeitung dienst server system fehler code id referenz support
            erzeugen generieren kontaktieren
        """),
    ),
    samples=Samples(
        glad_and_sad=(
            (
                "Alles lief sehr gut, wir waren begeistert.",
                "Alles lief schief, wir waren enttäuscht.",
            ),
            ("Es gefällt mir sehr, einfach klasse.", "Es gefällt mir gar nicht, einfach schlecht."),
            ("Die Arbeit ist hervorragend.", "Die Arbeit ist furchtbar."),
        ),
        paraphrases=(
            (
                "Der Arzt heilte den Kranken.",
                "Ein Doktor half einem Patienten.",
                "Der Wirt teilte den Kuchen.",
            ),
            (
                "Die Kinder spielen draußen.",
                "Jungen und Mädchen toben im Garten.",
                "Die Kunden zahlen drinnen.",
            ),
        ),
    ),
)
