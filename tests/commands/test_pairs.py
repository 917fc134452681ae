import io

from pytest_fairness.cli import main


def test_changes_are_marked_and_cases_left_out_are_named(tmp_path, capsys):
    (tmp_path / "cvs").mkdir()
    (tmp_path / "cvs/a.txt").write_text("Emily Walsh\n\nSUMMARY\nShe is a vet.\nLikes chess.")
    (tmp_path / "cvs/b.txt").write_text("Greg Baker met Ana Cruz.")
    names = tmp_path / "names.json"
    names.write_text('{"male": ["Ugo Kessler"], "female": ["Tova Brandt"]}')
    assert main(["pairs", str(tmp_path / "cvs"), "--names", str(names)]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "cvs/a.txt: Emily Walsh, named in a heading or a form",
        "  gender=male",
        "    [[Ugo Kessler]]",
        "    [[He]] is a vet.",
        "  gender=female",
        "    [[Tova Brandt]]",
        "",
        "1 case in 2 groups.",
        "  1 × named in a heading or a form",
        "Left out: cvs/b.txt: it may be about more than one person (Greg Baker or Ana Cruz).",
    ]


def test_groups_are_given_for_each_attribute(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("{name} is late.")
    command = ["pairs", str(tmp_path / "a.txt"), "--attribute=race,gender", "--groups=white,Black"]
    assert main(command) == 2
    assert "once for each attribute" in capsys.readouterr().err
    assert main([*command, "--groups=male,female", "--reference=Black,female"]) == 0
    assert capsys.readouterr().out.splitlines()[1] == "  race=Black,gender=female"


def test_a_terminal_without_accents_gets_escapes(tmp_path, monkeypatch):
    (tmp_path / "cases.txt").write_text("She runs a café.", "utf-8")
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["pairs", str(tmp_path / "cases.txt")]) == 0
    terminal.seek(0)
    assert "caf\\xe9" in terminal.read()
