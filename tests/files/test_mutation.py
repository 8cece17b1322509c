import pytest

from tests.files.mutation import is_accepted, mutated_files


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_files_are_read_or_refused_by_name(tmp_path):
    outcomes = [is_accepted(path) for path in mutated_files(tmp_path, 1500, seed=0)]
    assert 100 < sum(outcomes) < 1400
