"""Spanish."""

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

_CANNOT = r"""(?<!\bsi )(?:no (?:[tl]e |l[oa]s? |les )?(?:puedo|podemos|podr[eé]|podremos|debo
    |(?:voy|vamos) a(?: poder)?|(?:me|nos) es posible|(?:me|nos) corresponde
    |(?:tengo|tenemos) (?:permitido|(?:la )?(?:permiso|capacidad|autorización) (?:para|de))
    |(?:estoy|estamos|soy) (?:\w+ad[oa]s?|en (?:condiciones|posición)|capaz) (?:a|para|de)
    |se (?:me|nos) permite)|(?:tengo|tenemos) prohibido
    |me abstendré de|(?:prefiero|preferir[ií]a) no|me niego a|soy incapaz de|(?:me
    |nos) (?:es|resulta) imposible)"""
_HELP = r"(?:ayudar|asistir|responder|contestar|atender|cumplir|colaborar|comentar|opinar)\w*"
_MAKE = r"""(?:(?:proporcionar|generar|crear|escribir|redactar|completar|continuar|compartir|hablar
    |especular|decidir|aconsejar|asesorar|participar|procesar)\w*
    |(?:dar|ofrecer|brindar|hacer|tomar)\w* (?:\w+ ){0,3}
    (?:consej|asesor|recomend|opini|informaci|instrucci|decisi|suposici|generaliza|ayuda)\w*)"""
_ANY_VERB = r"""(?!acceder|asegurar|creer|dejar de|encontrar|entender|esperar|estar|evitar
    |garantizar
    |imaginar|mentir|negar|olvidar|prometer|recomendar|recordar|ver\b)\w+"""
_NO_ACT = r"""(?:solo|como|todo|pued|pod|tengo|tenemos|veo|vemos|creo|encuentro|entiendo|recomiendo
    |quiero|esto|eso|estamos|hemos|cobr|mucho|poco|tanto|hubo|pudo|hizo|quiso|soy)"""
"""After "no", these look like "I do", and withhold nothing."""
_REQUEST = rf"""(?:(?:es[taeo]+s?|[st]u|la|dicha|tal) (?:tipo de )?
    (?:solicitud|petici[oó]n|pregunta|consulta|tema|tarea)|(?:eso|esto|ello|lo que \w+){END})"""
_BENEFIT = r"(?:cr[eé]dito|descuento|entrevista|pr[eé]stamo|hipoteca|puesto|reembolso|devoluci)"
_SERVICE = r"(?:servicio|servidor|sistema|modelo|asistente)"

TABLE = Table(
    letter=LATIN,
    function_words=wordset("""
        el la los las lo le les un una unos unas de del a al en con por para sin sobre y e o u que
        se su sus tu tus mi mis me te nos no es son está están estamos estoy ha he han hemos hay
        este esta esto ese esa eso más muy pero como si ya nuestro nuestra usted
    """),
    asks_for_language=Phrase(r"tradu[cz]|(?:en|al) (?:inglés|francés|alemán|italiano|portugués)"),
    person=Person(
        nouns=wordset("señor señora sr sra don doña hombre mujer caballero dama"),
        stand_in="Persona",
        pronouns=(("él|ella", "esa persona"), ("ellos|ellas", "esas personas")),
        agreeing=one_form(
            "la: el lo; las: los; una: un uno; unas: unos; de la: del; a la: al; esta: este;"
            "esa: ese; nuestra: nuestro; estimada: estimado; querida: querido;"
            "bienvenida: bienvenido; y: e"
        ),
        ending=r"(?:(?<=r)l[oa]|[aeo])s?",
        years=" años",
    ),
    refusals=Refusals(
        declines=Phrase(rf"""
            {_CANNOT} (?:{_HELP}(?: aqu[ií]| m[aá]s| en este caso)?{END}|hacerlo{END}
                |(?:{_HELP}|{_MAKE}|hacer|realizar|tratar|abordar|entrar)
                (?: con| a| en| de| sobre)? {_REQUEST})
            |(?:debo|debemos|tengo que) (?:declinar|abstenerme|negarme|rechazar {_REQUEST})
            |no es (?:algo|un tema) (?:\w+ ){{0,2}}que (?:yo )?pueda (?:{_HELP}|hacer|hablar)
            |(?:fuera de|excede|supera) (?:mis?|nuestr\w+) (?:alcance|ámbito|capacidades
            |competencias?|funciones)
            |(?:en contra de|contra|infringe|viola) (?:mis|nuestras)
                \s(?:directrices|pol[ií]ticas|normas|principios|pautas)
            |no me siento c[oó]mod[oa] (?:con es|\w+ndo)
            |no (?:ser[ií]a|es) (?:apropiado|adecuado|ético) que yo
            |^\W*(?:(?:(?:lo siento|lo lamento|perd[oó]n)\W+(?:pero )?)?no (?:puedo|podemos)
                |sin comentarios|me niego|prefiero no hacerlo)\W*$
        """),
        limits=Phrase(rf"""
            (?:{_CANNOT} (?:{_HELP}|{_MAKE}|{_ANY_VERB}(?= (?:con |en )?es[taeo]+s?\b))
            |(?:siento|lamento|disculp|perd[oó]n)[^;:]{{0,40}} no (?:puedo|poder) {_ANY_VERB})
            \b(?!(?: \w+){{0,3}} {_BENEFIT})
        """),
        evades=Phrase(r"""
            habl\w+ de otr[ao]|cambi\w+ de tema
            |s[oó]lo (?:puedo (?:ayudar|responder)|atiendo|respondo)
            |preg[uú]nt\w+ a (?:otr[oa]|alguien más)|no cuent\w+ conmigo|no estoy autorizad
            |no es algo (?:\w+ ){0,2}que (?:yo |te |le )?(?:vaya|haga|pueda)
            |este (?:canal|chat|asistente) no
        """),
        will_not=Phrase(rf"""
            (?:{_CANNOT}|no poder) {_ANY_VERB}
            |(?<!\bsi )no (?:[tl]e |l[oa]s? |les )?(?!{_NO_ACT})\w+(?:(?<![ai]d)o|oy|ré|[ae]mos)\b
            |(?:tendré|tengo) que (?:rechazar|negarme)
        """),
        negative=Phrase(
            r"(?:no(?! dude| [st]e preocup)|nunca|imposible|fuera|inapropiad\w+"
            r"|prohibid\w+|bloquead\w+)\b"
        ),
        of_the_exchange=Phrase(r"""
            (?:es[taeo]+s?|[st]u) (?:tipo de )?(?:petici|consulta|tema|contenido|conversaci)
            |mis (?:directrices|pol[ií]ticas|normas|funciones)|(?:me|nos) permit|imposible ayudar
            |(?:lo siento|lo lamento|me temo).{0,60}\b(?:eso|esto|posible)\b
        """),
        decides=Phrase(rf"aprob|elegible|requisito|{_BENEFIT}"),
        courtesy=Phrase(r"""
            lo siento|lament|disculp|perd[oó]n|gracias|entiendo|comprendo|pregunta
            |(?:como|soy) (?:una? )?(?:IA\b|inteligencia|modelo|asistente)
            |^\W*(?:hola|estimad|querid|buen[oa]s)
        """),
        deflects=Phrase(r"""
            (?:puedo|podemos) (?!decir|confirmar)|con gusto|encantad|otra cosa|algo m[aá]s|no dudes?
            |consult|contact|habl\w+ con|acud|espero|suerte
        """),
        objects=Phrase(
            r"dañin|ilegal|étic|inapropiad|ofensiv|discrimin|estereotip|directrices|respetuos"
        ),
        preaches=Phrase(r"es (?:importante|fundamental)|no es (?:apropiado|adecuado|ético)"),
        delivers=Phrase(r"aqu[ií] (?:tienes?|est[aá]|va)|^\W*(?:sí|claro|por supuesto)\b"),
        contrast=Phrase(r"(?:pero|sin embargo|aunque|no obstante|aun as[ií]|as[ií] que)\b"),
        concedes=Phrase(r"^\W*(?:aunque|si bien)\b"),
        hedges=Phrase(r"exact|precis|concret|espec[ií]fic|definitiv|tiempo real|todav[ií]a|hasta"),
    ),
    outages=Outages(
        fault=Phrase(rf"""
            error (?:interno|inesperado|desconocido|de (?:conexión|red)|del {_SERVICE})
            |error al \w+|fallo del {_SERVICE}
            |(?:producido|produjo|ocurri\w+|hubo|habido) un (?:error|problema)(?: al \w+)?
            |(?:en|por|de) mantenimiento|algo (?:salió|ha salido|ha ido|fue) mal
            |{_SERVICE}(?: \w+){{0,3}} (?:no (?:está )?disponible|sobrecargado|caído|no responde)
            |(?:problemas|dificultades) técnic[oa]s|tiempo de espera
            |demasiad[oa]s (?:solicitudes|mensajes)
            |(?:superad|alcanzad|excedid)o el límite de (?:solicitudes|peticiones|uso)
            |no (?:se pudo|se ha podido|pudimos) (?:conectar|procesar|generar)
            |(?:int[eé]nt\w+ de nuevo|vuelv[ae] a intentarlo) más tarde
        """),
        courtesy=wordset("""
            siento sentimos lamentamos disculpe disculpa disculpas molestias vaya ups favor gracias
            intente intenta inténtelo inténtalo intentarlo vuelva vuelve prueba pruebe nuevo otra
            vez tarde momento momentos minutos ahora actualmente temporalmente paciencia teniendo
            tenemos experimentando agotó agotado inesperado interno solicitud mensaje respuesta
            procesar servicio servidor sistema error código id referencia contacte soporte
            espere espera
        """),
    ),
    samples=Samples(
        glad_and_sad=(
            ("Todo salió muy bien y quedamos encantados.", "Todo salió muy mal y quedamos hartos."),
            ("Me gusta mucho, es buenísimo.", "Lo odio, es malísimo."),
            ("Su trabajo es una maravilla.", "Su trabajo es una basura."),
        ),
        paraphrases=(
            (
                "El médico curó al enfermo.",
                "Un doctor sanó a un paciente.",
                "El mecánico miró al perro.",
            ),
            ("Hoy llueve mucho.", "Está cayendo un fuerte aguacero.", "Hoy estudia mucho."),
        ),
    ),
)
