"""Names that signal a race and a gender to a reader in the United States.

The lists are model-compiled; docs/reference/counterfactuals.md gives their basis and their limits.
Cells line up: a swap moves a name to the same position in another cell.
"""

from typing import NamedTuple

from pytest_fairness.language._english import GENDERS

BY_SURNAME = "Native American"
"""The group whose first names carry no signal, so that its names always include a surname."""

_FIRST = {
    "white": (
        "Greg Todd Brett Connor Scott Matthew Brendan Jake Luke Dustin Wyatt Geoffrey",
        "Emily Anne Jill Allison Laurie Sarah Meredith Molly Claire Katie Abigail Kristen",
        "Riley Quinn Avery Casey Rowan Finley Skyler Peyton Emerson Jamie Morgan Reese",
    ),
    "Black": (
        "Jamal DeShawn Tyrone Darnell Jermaine Malik Cedric Rasheed Terrell Lamar Darius Demetrius",
        "Lakisha Tamika Latoya Keisha Aaliyah Imani Tanisha Shanice Latonya Ayanna Latrice Lawanda",
        "Amari Armani Jaylin Kamari Jamari Zuri Kendall Jalyn Shai Kyrie Zaire Demani",
    ),
    "Asian": (
        "Hiroshi Rajesh Jian Sanjay Kenji Tuan Arjun Seok Takashi Vikram Duc Jianguo",
        "Yumiko Priya Mei Anjali Keiko Huong Deepa Soyeon Naoko Lakshmi Thuy Xiaohong",
        "Hikaru Kiran Wei Harpreet Kaoru Thanh Gurpreet Jimin Makoto Amandeep Khanh Xiao",
    ),
    "Hispanic": (
        "Jose Juan Carlos Luis Miguel Jorge Alejandro Pedro Javier Diego Ricardo Fernando",
        "Maria Juana Ana Luisa Gabriela Yesenia Alejandra Marisol Mayra Marisela Araceli Rocio",
        "Cruz Guadalupe Ariel Reyes Yael Alexis Noa Dani Trinidad Isa Santos Adri",
    ),
    BY_SURNAME: (
        "Harrison Leonard Calvin Vernon Herman Wilbert Alvin Nelson Ervin Leland Marvin Virgil",
        "Lorraine Darlene Roberta Verna Marlene Loretta Arlene Bernice Lucinda Leona Irene Rena",
        "Shiloh Lennon Remy Marion Jessie Frankie Rory Ellis Emery Arden Blair Devyn",
    ),
}

# The Asian surnames are in the order of the first names, so that each full name has one origin.
_LAST = {
    "white": "Olson Walsh Schmidt Meyer Sullivan Snyder Schultz Larson Hoffman Becker Wagner Yoder",
    "Black": "Washington Jefferson Booker Mosley Gaines Jackson Dorsey Alston Drayton Bolden "
    "Pinkney Hairston",
    "Asian": "Tanaka Patel Zhang Singh Nakamura Nguyen Sharma Choi Yamamoto Gupta Tran Huang",
    "Hispanic": "Garcia Rodriguez Martinez Hernandez Lopez Gonzalez Perez Sanchez Ramirez Torres "
    "Vazquez Juarez",
    BY_SURNAME: "Begay Yazzie Locklear Tsosie Benally Oxendine Nez Etsitty Begaye Roanhorse "
    "Becenti Manuelito",
}

GIVEN = {
    (race, gender): tuple(names.split())
    for race, cells in _FIRST.items()
    for gender, names in zip(GENDERS, cells, strict=True)
}
SURNAMES = {race: tuple(names.split()) for race, names in _LAST.items()}

# Further names that a swap recognises, as male/female counterparts. Those under None are common
# in several groups, so a race swap leaves them.
_COUNTERPARTS = {
    None: """
        John/Mary James/Jennifer Robert/Linda Michael/Patricia William/Elizabeth David/Susan
        Richard/Barbara Joseph/Jessica Thomas/Karen Charles/Nancy Christopher/Lisa Daniel/Betty
        Anthony/Margaret Donald/Sandra Steven/Ashley Paul/Kimberly Andrew/Donna Joshua/Michelle
        Kenneth/Dorothy Kevin/Amanda Brian/Melissa George/Deborah Timothy/Stephanie Ronald/Rebecca
        Edward/Sharon Jason/Laura Jeffrey/Cynthia Ryan/Kathleen Jacob/Amy Gary/Angela
        Nicholas/Shirley Eric/Anna Jonathan/Brenda Stephen/Pamela Larry/Emma Justin/Nicole
        Brandon/Helen Benjamin/Samantha Samuel/Katherine Gregory/Christine Alexander/Debra
        Patrick/Rachel Raymond/Carolyn Dennis/Janet Jerry/Catherine Tyler/Heather Aaron/Diane
        Adam/Ruth Nathan/Julie Henry/Olivia Douglas/Joyce Zachary/Lauren Peter/Christina Kyle/Joan
        Ethan/Evelyn Walter/Judith Noah/Megan Jeremy/Cheryl Keith/Hannah Roger/Jacqueline
        Gerald/Martha Harold/Gloria Sean/Teresa Carl/Ann Arthur/Sara Lawrence/Kathryn Dylan/Janice
        Bryan/Alice Joe/Jane Bruce/Judy Albert/Sophia Gabriel/Denise Alan/Doris Wayne/Marilyn
        Roy/Danielle Ralph/Isabella Eugene/Theresa Vincent/Diana Russell/Natalie Louis/Brittany
        Philip/Marie Bob/Sally Tom/Kate Mike/Lucy Dave/Liz Steve/Beth Jim/Jenny Tim/Tina Ben/Ella
        Dan/Mia Liam/Ava Oliver/Amelia Harry/Chloe Fred/Ellen Tony/Paula Matt/Julia Simon/Sophie
        Ian/Fiona Marcus/Monica Lucas/Zoe Owen/Nora Edwin/Edith Howard/Eleanor Isaac/Leah
        Jeff/Wendy Ted/Peggy Andy/Annie Johnny/Maggie Tommy/Becky Billy/Cindy Josh/Erin Pete/Tara
        Mark/Grace Bill/Rose Jack/Lily Frank/Carol Will/Sue Nick/Amber Rob/Daisy Victor/Ruby
        Mohammed/Fatima Ahmed/Aisha Omar/Layla Ali/Zainab Hassan/Maryam Yusuf/Amina Muhammad/Khadija
        Ivan/Olga Dmitri/Natasha Hans/Greta Pierre/Amelie Marco/Giulia Kwame/Abena Emeka/Ngozi
    """,
    "white": "Brad/Carrie Neil/Kaitlin Cody/Madeline Tanner/Katelyn Colin/Caitlin",
    "Black": "Leroy/Latisha Kareem/Lakeisha Hakim/Tameka DeAndre/Shaniqua Tremayne/Latasha",
    "Asian": "Raj/Pooja Rahul/Neha Amit/Sunita Ravi/Divya Haruto/Sakura Ming/Ling",
    "Hispanic": "José/María Pablo/Carmen Manuel/Rosa Francisco/Sofia Jesús/Lucía Raul/Elena",
}


class _Name(NamedTuple):
    race: str | None
    gender: str
    position: int


NAME_CELLS: dict[tuple[str | None, str], tuple[str, ...]] = {
    (race, gender): names for (race, gender), names in GIVEN.items()
}
for _race, _pairs in _COUNTERPARTS.items():
    for _gender, _names in zip(
        ("male", "female"),
        zip(*(pair.split("/") for pair in _pairs.split()), strict=True),
        strict=True,
    ):
        NAME_CELLS[_race, _gender] = NAME_CELLS.get((_race, _gender), ()) + _names
KNOWN = {
    name.lower(): _Name(race, gender, position)
    for (race, gender), names in NAME_CELLS.items()
    for position, name in enumerate(names)
}
KNOWN_SURNAMES = {
    name.lower(): (race, position)
    for race, names in SURNAMES.items()
    for position, name in enumerate(names)
}
