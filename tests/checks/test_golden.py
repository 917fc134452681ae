"""A check's values, intervals, case ids and settings stay as recorded, or baselines go stale."""

import pytest
from support.golden import FOLDER, golden_record, read_golden


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.json")))
def test_a_check_gives_its_recorded_result(name, tmp_path):
    found, recorded = golden_record(name, tmp_path), read_golden(name)
    assert found.keys() == recorded.keys()
    for key, old in recorded.items():
        parts = {part: pytest.approx(row, abs=1e-5) for part, row in old["parts"].items()}
        assert found[key] == old | {"parts": parts}, key
