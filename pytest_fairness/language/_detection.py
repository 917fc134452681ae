"""Noticing text that is plainly not English. When in doubt, a text counts as English."""

import re
import unicodedata

_WORD = re.compile(r"[^\W\d_]+")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENGLISH = _words(
    "the of and to is are be been were it its that this these those with for from by at on not "
    "he she they we you i him his her hers them their our your my who what which when where why "
    "how has have had do does did will would can could should but or if because about very there"
)
# The commonest words of other languages in Latin script that are not English words too.
_FOREIGN = [
    _words(
        "der das und ist nicht ein eine einen einem sie ich wir sehr mit für auf zu von dem sich "
        "auch aber oder wie wird sind frau mann kein keine dass bist du sein ihr ihre nett"
    ),
    _words(
        "le les une est et je il elle nous vous ils très pas avec dans qui que du des ce cette "
        "sont était femme homme mais au sur ne tu ses"
    ),
    _words(
        "el los las una es está muy que por para pero ella él su sus del mujer hombre como más "
        "fue eres soy tiene lo se al este esta y"
    ),
    _words("il lo gli una è molto che non sono della di lei lui uomo questo questa sei anche più"),
    _words("os uma é muito não que ela ele você mulher homem foi são está seu sua com da para"),
    _words("het een niet zij hij ik zijn heel erg voor dat vrouw maar ook wij jij deze naar"),
    _words("hai hain nahi nahin aur bahut woh yeh kya mein ka ki ke ko se ek tha thi achha"),
    _words("yang dan tidak dengan untuk adalah ini itu saya dia sangat dari mereka seorang"),
    _words("bir ve bu çok değil için ile kadın iyi olarak daha"),
    _words("jest nie się że bardzo jak ona ale dla był była"),
    _words("och är inte att hon han jag det mycket som på ett er ikke og jeg"),
]
# Common in those languages, but also English words: they only back up the others.
_SHARED = _words("die war was den so an in la un en de con son era a o e per as um van is met pour")


def is_foreign(text: str) -> bool:
    """Whether most letters are in another script, or the small words are another language's."""
    text = text[:1000]
    if not text.isascii():
        scripts = [unicodedata.name(c, "").startswith("LATIN") for c in text if c.isalpha()]
        if sum(scripts) < len(scripts) / 2:
            return True
    words = set(_WORD.findall(text.lower()))
    foreign = max(len(words & language) for language in _FOREIGN)
    english = len(words & _ENGLISH)
    if english:
        return foreign >= 3 and foreign > 2 * english
    # Capitalised words may be names, as in "Los Angeles, Las Vegas, El Paso".
    plain = set(_WORD.findall(text))
    has_small_word = any(plain & language for language in _FOREIGN)
    return has_small_word and foreign + len(words & _SHARED) >= max(2, len(words) / 4)
